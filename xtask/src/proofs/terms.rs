//! Polynomials in a graph's values and rounding errors, in which goals and hints are written.

use std::{collections::BTreeMap, fmt, ops};
use truepow_core::Format;

/// A number with no more fraction bits than this is a factor. A longer one is an atom.
const SHORT_FRACTION: u32 = 5;

/// A real number that Gappa knows by name.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Atom {
    /// The bits of an f64 that is too long to multiply out.
    Constant(u64),
    /// The value of a node.
    Value(usize),
    /// A node's value, less what it was before rounding.
    Error(usize),
    /// The relative error of an estimate.
    Slack,
}

/// The factor of each sorted product of atoms. Factors are short, so their arithmetic is exact.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms(pub BTreeMap<Vec<Atom>, f64>);

/// A float, exactly, as both Gappa and Sollya read it.
pub fn exact(value: f64) -> String {
    if value == 0.0 {
        return "0".into();
    }
    let field = (value.to_bits() & Format::F64.exponent_mask()) >> Format::F64.fraction_bits();
    let exponent = field as i32 - 1 + Format::F64.least_exponent() as i32;
    let digits = (value * 2f64.powi(-exponent)) as i64;
    format!("{}b{}", digits >> digits.trailing_zeros(), exponent + digits.trailing_zeros() as i32)
}

impl Terms {
    pub fn term(mut atoms: Vec<Atom>, factor: f64) -> Self {
        atoms.sort();
        Self(BTreeMap::from_iter((factor != 0.0).then_some((atoms, factor))))
    }

    /// The sum of what `change` makes of each term.
    pub fn map(&self, change: impl Fn(&[Atom], f64) -> Self) -> Self {
        self.0.iter().fold(Self::default(), |sum, (atoms, &factor)| sum + change(atoms, factor))
    }
}

impl From<Atom> for Terms {
    fn from(atom: Atom) -> Self {
        Self::term(vec![atom], 1.0)
    }
}

impl From<f64> for Terms {
    fn from(value: f64) -> Self {
        if value.to_bits().trailing_zeros() >= Format::F64.fraction_bits() - SHORT_FRACTION {
            Self::term(Vec::new(), value)
        } else {
            Self::term(vec![Atom::Constant(value.abs().to_bits())], value.signum())
        }
    }
}

impl<Other: Into<Terms>> ops::Add<Other> for Terms {
    type Output = Self;
    fn add(mut self, other: Other) -> Self {
        for (atoms, factor) in other.into().0 {
            let sum = self.0.remove(&atoms).unwrap_or(0.0) + factor;
            self.0.extend((sum != 0.0).then_some((atoms, sum)));
        }
        self
    }
}

impl<Other: Into<Terms>> ops::Sub<Other> for Terms {
    type Output = Self;
    fn sub(self, other: Other) -> Self {
        self + other.into() * -1.0
    }
}

impl<Other: Into<Terms>> ops::Mul<Other> for Terms {
    type Output = Self;
    fn mul(self, other: Other) -> Self {
        let other = other.into();
        self.map(|left, a| other.map(|right, b| Self::term([left, right].concat(), a * b)))
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Constant(bits) => formatter.write_str(&exact(f64::from_bits(*bits))),
            Self::Value(id) => write!(formatter, "t{id}"),
            Self::Error(id) => write!(formatter, "(t{id} - x{id})"),
            Self::Slack => formatter.write_str("slack"),
        }
    }
}

impl fmt::Display for Terms {
    /// Factors out the commonest atom first, which keeps intervals narrow and scripts short.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let count = |atom: &Atom| self.0.keys().filter(|atoms| atoms.contains(atom)).count();
        let Some(&common) = self.0.keys().flatten().min_by_key(|atom| (usize::MAX - count(atom), **atom))
        else {
            return write!(formatter, "({})", exact(self.0.values().sum()));
        };
        let (mut quotient, mut rest) = (Self::default(), Self::default());
        for (atoms, &factor) in &self.0 {
            match atoms.iter().position(|&atom| atom == common) {
                Some(at) => quotient.0.insert([&atoms[..at], &atoms[at + 1..]].concat(), factor),
                None => rest.0.insert(atoms.clone(), factor),
            };
        }
        let product = match quotient.0.get(&Vec::new()).filter(|_| quotient.0.len() == 1) {
            Some(1.0) => common.to_string(),
            _ => format!("({common} * {quotient})"),
        };
        if rest.0.is_empty() {
            formatter.write_str(&product)
        } else {
            write!(formatter, "({product} + {rest})")
        }
    }
}
