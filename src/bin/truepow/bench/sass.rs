//! Follows an ordinary operand through nvdisasm's listing.
//!
//! Each comparison is decided as if its register held a positive number of moderate size that equals
//! nothing in particular. A branch that this leaves open falls through. Whatever was decided, the walk
//! turns back from a call to a rare region or to one of ptxas's slow paths, and from a loop's second turn.

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::LazyLock;

/// Its bits also serve as the high word of an ordinary f64.
const ORDINARY: f32 = 1.7;

static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s+/\*[0-9a-f]+\*/\s+(?:@(\S+)\s+)?([A-Z][\w.]*)(.*);").expect("a valid pattern")
});
static REGISTERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)EIATTR_REGCOUNT.*?index@\((\w+)\)\s+/\*\w+\*/\s+\.word\s+0x(\w+)")
        .expect("a valid pattern")
});

struct SassLine<'t> {
    guard: Option<&'t str>,
    /// With its modifiers.
    opcode: &'t str,
    operands: Vec<&'t str>,
}

pub struct Listing<'t> {
    text: &'t str,
    instructions: Vec<SassLine<'t>>,
    labels: FxHashMap<&'t str, usize>,
}

/// What a thread issues.
pub struct Path<'t> {
    /// With their modifiers. A loop's body is here once.
    pub opcodes: Vec<&'t str>,
    /// How many of them are in loops.
    pub looping: usize,
}

#[derive(Clone, Default)]
struct Thread<'t> {
    at: usize,
    returns: Vec<usize>,
    predicates: FxHashMap<&'t str, bool>,
}

impl<'t> Listing<'t> {
    pub fn new(text: &'t str) -> Self {
        let (mut instructions, mut labels) = (Vec::new(), FxHashMap::default());
        for line in text.lines() {
            if let Some(label) = line.strip_suffix(':') {
                labels.insert(label, instructions.len());
            } else if let Some(found) = INSTRUCTION.captures(line) {
                let [guard, opcode, operands] =
                    [1, 2, 3].map(|group| found.get(group).map(|part| part.as_str()));
                let operands = operands
                    .unwrap_or_default()
                    .split(',')
                    .map(|operand| operand.trim().trim_end_matches(".reuse"));
                instructions.push(SassLine {
                    guard,
                    opcode: opcode.unwrap_or_default(),
                    operands: operands.collect(),
                });
            }
        }
        Self { text, instructions, labels }
    }

    pub fn registers(&self, kernel: &str) -> Option<u32> {
        let found = REGISTERS.captures_iter(self.text).find(|found| &found[1] == kernel)?;
        u32::from_str_radix(&found[2], 16).ok()
    }

    pub fn ordinary_path(&self, kernel: &str) -> Option<Path<'t>> {
        let mut thread = Thread { at: *self.labels.get(&*format!(".text.{kernel}"))?, ..Thread::default() };
        let (mut path, mut other_ways, mut seen, mut looping) =
            (Vec::new(), Vec::new(), FxHashSet::default(), FxHashSet::default());
        loop {
            let place = (thread.at, thread.returns.clone());
            let mut ways = Vec::new();
            if seen.insert(place.clone()) {
                path.push(place);
                if self
                    .instructions
                    .get(thread.at)
                    .is_some_and(|here| here.opcode == "EXIT" && here.guard.is_none())
                {
                    let opcodes = path.iter().map(|&(at, _)| self.instructions[at].opcode).collect();
                    return Some(Path {
                        opcodes,
                        looping: path.iter().filter(|&place| looping.contains(place)).count(),
                    });
                }
                ways = self.step(thread)?;
            } else if let Some(start) = path.iter().position(|earlier| *earlier == place) {
                looping.extend(path[start..].iter().cloned());
            }
            other_ways.extend(ways.into_iter().rev().map(|way| (way, path.len())));
            let length;
            (thread, length) = other_ways.pop()?;
            path.truncate(length);
        }
    }

    /// Where the thread can go from here, the likelier way first.
    fn step(&self, mut thread: Thread<'t>) -> Option<Vec<Thread<'t>>> {
        let here = self.instructions.get(thread.at)?;
        thread.at += 1;
        let kind = here.opcode.split('.').next()?;
        if !matches!(kind, "BRA" | "CALL" | "RET") {
            thread.execute(here);
            return Some(vec![thread]);
        }
        let (target, conditions) = here.operands.split_last()?;
        let conditions: Vec<_> =
            here.guard.iter().chain(conditions).map(|name| thread.predicate(name)).collect();
        let target = target.trim_matches(['`', '(', ')']);
        let mut jumped = thread.clone();
        jumped.at = if kind == "RET" { jumped.returns.pop()? } else { *self.labels.get(target)? };
        // ptxas also spells some jumps within a function as calls.
        if kind == "CALL" && !target.starts_with(".L") {
            jumped.returns.push(thread.at);
        }
        let is_rare = kind == "CALL" && ["__truepow", "__cuda_"].iter().any(|name| target.contains(name));
        let mut ways: Vec<_> = [(!conditions.is_empty()).then_some(thread), (!is_rare).then_some(jumped)]
            .into_iter()
            .flatten()
            .collect();
        if conditions.iter().all(|&holds| holds == Some(true)) {
            ways.reverse();
        }
        Some(ways)
    }
}

impl<'t> Thread<'t> {
    fn predicate(&self, operand: &str) -> Option<bool> {
        let name = operand.trim_start_matches('!');
        let value = if name.ends_with("PT") { true } else { *self.predicates.get(name)? };
        Some(value != operand.starts_with('!'))
    }

    /// Only predicates are tracked.
    fn execute(&mut self, instruction: &SassLine<'t>) {
        let is_predicate = |operand: &&&str| operand.trim_start_matches('U').starts_with('P');
        let Some(&written) = instruction.operands.iter().take(2).find(is_predicate) else { return };
        let modifiers: Vec<_> = instruction.opcode.split('.').collect();
        let value = match (&modifiers[..], &instruction.operands[..]) {
            ([kind, ..], [_, _, a, b, other, ..]) if kind.ends_with("SETP") || *kind == "HSETP2" => {
                match (compare(&modifiers, a, b), self.predicate(other)) {
                    (Some(a), Some(b)) if modifiers.contains(&"XOR") => Some(a != b),
                    (a, b) if [a, b].contains(&Some(modifiers.contains(&"OR"))) => {
                        Some(modifiers.contains(&"OR"))
                    }
                    (a, b) => a.and(b),
                }
            }
            (["PLOP3", ..], [_, _, a, b, c, table, ..]) => {
                let row = [a, b, c]
                    .iter()
                    .try_fold(0, |row, name| Some(2 * row + u32::from(self.predicate(name)?)));
                row.zip(integer(table)).map(|(row, table)| table >> row & 1 == 1)
            }
            // Its predicate says that the result is not zero.
            (["LOP3", ..], _) => Some(true),
            _ => None,
        };
        match (instruction.guard.map_or(Some(true), |guard| self.predicate(guard)), value) {
            (Some(false), _) => {}
            (Some(true), Some(value)) => drop(self.predicates.insert(written, value)),
            _ => drop(self.predicates.remove(written)),
        }
    }
}

fn integer(operand: &str) -> Option<i64> {
    i64::from_str_radix(&operand.replacen("0x", "", 1), 16).ok()
}

fn compare(modifiers: &[&str], a: &str, b: &str) -> Option<bool> {
    let is_integer = modifiers[0].ends_with("ISETP");
    let value = |operand: &str| match operand.trim_start_matches(['-', '|']) {
        register if register.starts_with("RZ") => Some(0.0),
        register if register.starts_with('R') && is_integer => Some(ORDINARY.to_bits().into()),
        register if register.starts_with('R') => {
            Some(f64::from(if operand.starts_with('-') { -ORDINARY } else { ORDINARY }))
        }
        _ if is_integer && modifiers.contains(&"U32") => Some((integer(operand)? as u32).into()),
        _ if is_integer => Some((integer(operand)? as i32).into()),
        _ => operand.parse().ok(),
    };
    let order = value(a).zip(value(b)).filter(|(a, b)| a != b);
    match modifiers
        .iter()
        .map(|modifier| modifier.trim_end_matches('U'))
        .find(|word| word.len() == 2 || ["NAN", "NUM"].contains(word))?
    {
        "EQ" | "NAN" => Some(false),
        "NE" | "NUM" => Some(true),
        "LT" | "LE" => order.map(|(a, b)| a < b),
        "GT" | "GE" => order.map(|(a, b)| a > b),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The opcodes on the path through a listing of these lines, and how many of them loop.
    fn walk(lines: &str) -> (String, usize) {
        let line = |line: &str| {
            if line.ends_with(':') { format!("{line}\n") } else { format!(" /*00*/ {line} ;\n") }
        };
        let text: String = [".text.k:"].into_iter().chain(lines.split("; ")).map(line).collect();
        let path = Listing::new(&text).ordinary_path("k").unwrap();
        (
            path.opcodes.iter().map(|opcode| opcode.split('.').next().unwrap()).collect::<Vec<_>>().join(" "),
            path.looping,
        )
    }

    #[test]
    fn an_ordinary_operand_passes_each_test_and_enters_no_handler() {
        let lines = "FSETP.EQ.AND P0, PT, R2, 1, PT; @P0 BRA `(.L_1); FFMA R0, R0, R0, R0; \
                     FSETP.GEU.OR P1, PT, |R2|, +INF , P0; @!P1 BRA `(.L_1); MOV R0, RZ; .L_1:; EXIT";
        assert_eq!(walk(lines), ("FSETP BRA FFMA FSETP BRA EXIT".into(), 0));
    }

    #[test]
    fn a_helper_is_followed_unless_it_is_rare() {
        let lines = |name: &str| {
            format!(
                "@P0 BRA P1, `(.L_1); CALL.REL.NOINC `({name}); .L_1:; EXIT; {name}:; DFMA R0, R0, R0, R0; RET.REL.NODEC R4 `(k)"
            )
        };
        assert_eq!(walk(&lines("$k$__internal_accurate_pow")).0, "BRA CALL DFMA RET EXIT");
        assert_eq!(walk(&lines("$k$__truepow_pow_edge_f32")).0, "BRA EXIT");
    }

    #[test]
    fn a_loop_is_counted_once() {
        let lines =
            "MOV R0, RZ; .L_1:; FMUL R0, R0, R0; ISETP.NE.AND P0, PT, R1, RZ, PT; @P0 BRA `(.L_1); EXIT";
        assert_eq!(walk(lines), ("MOV FMUL ISETP BRA EXIT".into(), 3));
    }
}
