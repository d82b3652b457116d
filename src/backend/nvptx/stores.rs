//! Works around a fault of ptxas 13.0.
//!
//! LLVM stores the low bits of a value straight from its wider register. If a float instruction wrote
//! that register, ptxas converts the value to an integer, where it should drop the high bits.

/// Narrows the operand of each such store first.
pub fn narrow_explicitly(ptx: &str) -> String {
    ptx.lines().map(|line| narrowed(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

fn narrowed(line: &str) -> Option<String> {
    let (store, register) = line.strip_prefix("\tst.")?.strip_suffix(';')?.rsplit_once(", ")?;
    let stored: u32 = store.split_whitespace().next()?.rsplit_once(".b")?.1.parse().ok()?;
    let held = match register.trim_end_matches(|letter: char| letter.is_ascii_digit()) {
        "%rd" => 64,
        "%r" => 32,
        "%rs" => 16,
        _ => return None,
    };
    // No register is narrower than 16 bits.
    let width = stored.max(16);
    // No symbol's name starts with a percent sign, so the scratch register hides none.
    let narrow = if held > width {
        format!("cvt.u{width}.u{held} %low, {register}")
    } else {
        format!("and.b16 %low, {register}, 255")
    };
    (held > stored).then(|| format!("\t{{ .reg .b{width} %low; {narrow}; st.{store}, %low; }}"))
}
