//! A bar for each case: how many times cheaper truepow is than its best peer.

use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

const AHEAD: RGBColor = RGBColor(0x2a, 0x78, 0xb8);
const BEHIND: RGBColor = RGBColor(0xd9, 0x7a, 0x2b);

/// The chart as SVG. The bars start from a ratio of 1, on a logarithmic axis.
pub fn ratios(title: &str, axis: &str, bars: &[(String, f64)]) -> anyhow::Result<String> {
    let mut svg = String::new();
    let root = SVGBackend::with_string(&mut svg, (720, 100 + 24 * bars.len() as u32)).into_drawing_area();
    root.fill(&WHITE)?;
    let logs = || bars.iter().map(|(_, ratio)| ratio.log2());
    let (low, high) = ((logs().fold(0.0, f64::min) - 0.5).floor(), (logs().fold(0.0, f64::max) + 0.5).ceil());
    let mut chart = ChartBuilder::on(&root)
        .caption(title, ("sans-serif", 20))
        .margin(12)
        .margin_left(120)
        .margin_right(24)
        .x_label_area_size(44)
        .build_cartesian_2d(low..high, bars.len() as f64..0.0)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .x_labels((high - low) as usize + 1)
        .x_label_formatter(&|log| format!("{}x", log.exp2()))
        .x_desc(axis)
        .label_style(("sans-serif", 15))
        .draw()?;
    let area = chart.plotting_area();
    for (row, ((name, ratio), log)) in bars.iter().zip(logs()).enumerate() {
        let (middle, is_ahead) = (row as f64 + 0.5, log >= 0.0);
        let text = |text: String, at: f64, side: HPos| {
            let style = TextStyle::from(("sans-serif", 15)).pos(Pos::new(side, VPos::Center));
            let (x, y) = area.map_coordinate(&(at, middle));
            root.draw_text(&text, &style, (if matches!(side, HPos::Left) { x + 5 } else { x - 5 }, y))
        };
        let colour = if is_ahead { AHEAD } else { BEHIND };
        area.draw(&Rectangle::new([(0.0, middle - 0.35), (log, middle + 0.35)], colour.filled()))?;
        text(name.clone(), low, HPos::Right)?;
        text(format!("{ratio:.2}x"), log, if is_ahead { HPos::Left } else { HPos::Right })?;
    }
    area.draw(&PathElement::new([(0.0, 0.0), (0.0, bars.len() as f64)], BLACK))?;
    root.present()?;
    drop((chart, root));
    Ok(svg)
}
