//! Reads input within stated limits, and writes output whole or not at all.

use crate::error::Error;
use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

/// The most bytes of input.
pub const MAX_BYTES: u64 = 512 << 20;
/// The deepest nesting of brackets or regions. MLIR recurses on both, and overflows its stack near 3,000.
pub const MAX_DEPTH: usize = 1000;

/// MLIR, as text or bytecode. [`crate::compile`] also takes LLVM IR, as text or bitcode.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
}

impl Source {
    /// Takes MLIR from memory. Diagnostics call it by `name`.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let (name, mut bytes) = (name.into(), bytes.into());
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error::at(
                Some(name),
                format!("the input exceeds the limit of {} MiB", MAX_BYTES >> 20),
            ));
        }
        if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(&bytes) {
            bytes = encoding.decode(&bytes).0.into_owned().into();
        }
        let source = Self { name, bytes };
        match source.too_deep_at() {
            Some(line) => Err(too_deep(Some(format!("{}:{line}", source.name)))),
            None => Ok(source),
        }
    }

    /// Reads a file, or standard input for `-`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let (name, read) = if path == "-" {
            ("<stdin>".into(), io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes))
        } else {
            (
                path.to_string_lossy(),
                File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)),
            )
        };
        read.map_err(|cause| Error::Read { path: path.into(), cause })?;
        Self::new(name, bytes)
    }

    pub(crate) fn is_bytecode(&self) -> bool {
        self.bytes.starts_with(b"ML\xefR")
    }

    pub(crate) fn is_llvm(&self) -> bool {
        let starts = [";", "target ", "source_filename", "define ", "declare ", "attributes ", "@"];
        let is_llvm_text =
            || starts.iter().any(|start| self.bytes.trim_ascii_start().starts_with(start.as_bytes()));
        self.is_bitcode() || is_llvm_text() || self.name.ends_with(".ll") || self.name.ends_with(".bc")
    }

    /// Bare, or in Apple's wrapper.
    fn is_bitcode(&self) -> bool {
        self.bytes.starts_with(b"BC\xc0\xde") || self.bytes.starts_with(b"\xde\xc0\x17\x0b")
    }

    /// The line at which text passes the limit on nesting.
    fn too_deep_at(&self) -> Option<usize> {
        if self.is_bytecode() || self.is_bitcode() {
            return None;
        }
        let (mut open, mut chained) = (Vec::new(), 0);
        for (number, line) in (1..).zip(self.bytes.split(|&byte| byte == b'\n')) {
            let (mut rest, mut in_string) = (line, false);
            loop {
                let mut length = 1;
                match rest {
                    [] => break,
                    [b'"', ..] => in_string = !in_string,
                    [b'\\', _, ..] | [b'-', b'>', ..] => length = 2,
                    _ if in_string => {}
                    [b'/', b'/', ..] => break,
                    [b'+' | b'-' | b'*', ..] => chained += 1,
                    [b',' | b':' | b'=', ..] => chained = 0,
                    [b'(' | b'[' | b'{' | b'<', ..] => open.push(rest[0]),
                    // In an affine set, < and > are comparisons that match nothing.
                    [b'>', ..] => drop(open.pop_if(|last| *last == b'<')),
                    [b')' | b']' | b'}', ..] => while open.pop() == Some(b'<') {},
                    _ => {}
                }
                // The parser also recurses on each operator of an affine expression, in far smaller frames.
                if open.len() + chained / 100 > MAX_DEPTH {
                    return Some(number);
                }
                rest = &rest[length..];
            }
        }
        None
    }
}

pub(crate) fn too_deep(location: Option<String>) -> Error {
    Error::at(location, format!("the input nests deeper than the limit of {MAX_DEPTH} levels"))
}

/// Writes a file, or standard output for `-`. An existing file is replaced only once the new one is whole.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let written = if path == "-" {
        io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
    } else {
        replace(path, bytes)
    };
    match written {
        // The reader has had all that it wants.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Write { path: path.into(), cause })
        }
        _ => Ok(()),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe cannot be replaced.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let target = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let permissions = existing.map_or(fs::Permissions::from_mode(0o666), |existing| existing.permissions());
    let folder = target.parent().unwrap_or(&target);
    // The temporary file's name would only confuse the message.
    let mut file = tempfile::Builder::new()
        .permissions(permissions)
        .tempfile_in(folder)
        .map_err(|error| error.kind())?;
    file.as_file_mut().write_all(bytes)?;
    Ok(file.persist(&target).map(drop)?)
}
