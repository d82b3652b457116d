//! PTX has one namespace, and names of ASCII letters, digits, `_` and `$` alone.

use inkwell::{
    module::{Linkage, Module},
    values::GlobalValue,
};
use std::collections::HashSet;

/// Renames the symbols that PTX cannot spell, or that are taken. Gives a warning for each public one.
pub fn make_valid(module: &Module, name: &str, taken: &mut HashSet<String>) -> Vec<String> {
    let symbols =
        module.get_functions().map(|function| function.as_global_value()).chain(module.get_globals());
    symbols.filter_map(|symbol| rename(symbol, name, taken)).collect()
}

fn rename(symbol: GlobalValue, module: &str, taken: &mut HashSet<String>) -> Option<String> {
    let old = symbol.get_name().to_string_lossy().into_owned();
    if old.starts_with("llvm.") {
        return None;
    }
    let is_public = !matches!(symbol.get_linkage(), Linkage::Internal | Linkage::Private);
    let mut new = identifier(&old);
    while symbol.get_linkage() == Linkage::External && !symbol.is_declaration() && !taken.insert(new.clone())
    {
        new = identifier(&format!("{module}_{new}"));
    }
    symbol.set_name(&new);
    (is_public && new != old)
        .then(|| format!("{old:?} is named {} in the PTX", symbol.get_name().to_string_lossy()))
}

fn identifier(name: &str) -> String {
    let escape = |letter: char| match letter {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '$' => letter.to_string(),
        _ => format!("_u{:04x}", u32::from(letter)),
    };
    let escaped: String = name.chars().map(escape).collect();
    let starts_well =
        escaped.starts_with(char::is_alphabetic) || escaped.len() > 1 && escaped.starts_with(['_', '$']);
    // PTX predefines the first, and LLVM declares the others around calls, where they would hide a symbol.
    let is_reserved = ["WARP_SZ", "param", "retval", "func_retval", "__local_depot"]
        .contains(&escaped.trim_end_matches(|letter: char| letter.is_ascii_digit()))
        && (escaped == "WARP_SZ" || escaped.ends_with(|letter: char| letter.is_ascii_digit()));
    if starts_well && !is_reserved { escaped } else { format!("__{escaped}") }
}
