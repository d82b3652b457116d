//! Remembers results, as thousands of plans share a few dozen slices.

use anyhow::Result;
use std::{
    collections::HashMap,
    hash::Hash,
    sync::{LazyLock, Mutex},
};

pub struct Memo<Key, Answer>(LazyLock<Mutex<HashMap<Key, Answer>>>);

impl<Key: Eq + Hash, Answer: Clone> Memo<Key, Answer> {
    pub const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    /// The key must hold all that `compute` depends on. No lock is held while that runs.
    pub fn get(&self, key: Key, compute: impl FnOnce() -> Result<Answer>) -> Result<Answer> {
        let answers = || self.0.lock().expect("no panic under the lock");
        if let Some(answer) = answers().get(&key) {
            return Ok(answer.clone());
        }
        let answer = compute()?;
        answers().insert(key, answer.clone());
        Ok(answer)
    }
}
