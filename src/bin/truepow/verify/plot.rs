//! Draws error against input.

use super::{profile::VISIBLE_ULP, report::Outcome};
use plotters::prelude::*;
use std::collections::BTreeSet;
use truepow::literal::show;

const MOST_POINTS: usize = 400;
const PANEL: (u32, u32) = (900, 320);

/// An SVG with a panel for each case, and in it a line for each subject.
pub fn plot(reports: &[Outcome]) -> anyhow::Result<String> {
    let cases: Vec<_> = reports.chunk_by(|a, b| a.case == b.case).collect();
    let mut svg = String::new();
    let canvas =
        SVGBackend::with_string(&mut svg, (PANEL.0, PANEL.1 * cases.len() as u32)).into_drawing_area();
    canvas.fill(&WHITE)?;
    for (area, reports) in canvas.split_evenly((cases.len(), 1)).iter().zip(cases) {
        panel(area, reports)?;
    }
    canvas.present()?;
    drop(canvas);
    Ok(svg)
}

fn panel(area: &DrawingArea<SVGBackend, plotters::coord::Shift>, reports: &[Outcome]) -> anyhow::Result<()> {
    let peaks = || reports.iter().flat_map(|report| &report.profile.0);
    let bins: Vec<_> = peaks().map(|(&bin, _)| bin).collect::<BTreeSet<_>>().into_iter().collect();
    let points: Vec<_> = bins.chunks(bins.len().div_ceil(MOST_POINTS).max(1)).collect();
    let label = |&point: &usize| {
        let peak = peaks().find(|(bin, _)| points.get(point).is_some_and(|bins| bins[0] == **bin));
        peak.map_or(String::new(), |(_, peak)| rounded(&show(peak.input, peak.ty)))
    };
    // A breach that is far off is drawn at the top.
    let top = 1.1 * peaks().map(|(_, peak)| peak.ulp).fold(1.0, f64::max).min(8.0);
    let Outcome { case, tier, .. } = &reports[0];
    let mut chart = ChartBuilder::on(area)
        .caption(format!("{case}, {tier}, {}", reports[0].sweep()), ("sans-serif", 20))
        .margin(12)
        .margin_right(40)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(0..points.len().max(2) - 1, 0.0..top)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .max_light_lines(1)
        .label_style(("sans-serif", 14))
        .x_label_formatter(&label)
        .x_desc(format!("first operand, in order, wherever an error exceeds {VISIBLE_ULP} ulp"))
        .y_desc("largest error (ulp)")
        .draw()?;
    for (index, report) in reports.iter().enumerate() {
        let largest = |bins: &&[u64]| {
            let peaks = report.profile.0.range(bins[0]..=bins[bins.len() - 1]);
            peaks.map(|(_, peak)| peak.ulp).fold(0.0, f64::max).min(top)
        };
        let colour = Palette99::pick([0, 3, 1, 4, 5, 6, 8, 11][index % 8]).mix(0.85);
        chart
            .draw_series(LineSeries::new(points.iter().map(largest).enumerate(), colour))?
            .label(report.subject())
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::LowerRight).background_style(WHITE.mix(0.85));
    Ok(legend.label_font(("sans-serif", 14)).draw()?)
}

/// A number in about three digits.
fn rounded(number: &str) -> String {
    match number.parse::<f64>() {
        Ok(value) if (0.1..1000.0).contains(&value.abs()) => format!("{value:.2}"),
        Ok(value) => format!("{value:.1e}"),
        Err(_) => number.into(),
    }
}
