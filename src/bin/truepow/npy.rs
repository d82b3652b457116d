//! NumPy's files, to and from arrays of any element type.

use anyhow::{Context, bail, ensure};
use npyz::{AutoSerialize, DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};
use std::path::Path;
use truepow::{
    Format,
    graph::{Type, pack, unpack},
    literal::value_of,
    plan::convert_all,
    program::Array,
};

/// Reads a file as elements of this type. Floats are rounded to nearest, and integers must fit.
///
/// Where NumPy lacks the type, raw or unsigned elements of its size are its bits, as ml_dtypes and PyTorch save them.
pub fn read(path: &Path, element: Type) -> anyhow::Result<Array> {
    let mut bytes = std::fs::read(path)?;
    let mut data = &bytes[..];
    let header = NpyHeader::from_reader(&mut data).context("it is not a .npy file")?;
    let (stored, size) = match header.dtype() {
        DType::Plain(stored) if let Some(size @ (1 | 2 | 4 | 8)) = stored.num_bytes() => (stored, size),
        other => bail!("its elements are {}, not numbers of up to 64 bits", other.descr()),
    };
    let sizes: Vec<_> = header.shape().iter().map(|&size| size as usize).collect();
    let length = sizes.iter().try_fold(size, |length, &size| length.checked_mul(size));
    ensure!(
        length == Some(data.len()),
        "it has {} bytes of data, which is not what its shape needs",
        data.len()
    );
    bytes.drain(..bytes.len() - data.len());
    if stored.endianness() == Endianness::Big && stored.type_char() != TypeChar::RawData {
        bytes.chunks_mut(size).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran {
        bytes = transposed(&bytes, size, &sizes);
    }
    let float =
        [Format::F16, Format::F32, Format::F64].into_iter().find(|format| format.bits() as usize == 8 * size);
    let (whole, bits) = (Type::Int(8 * size as u32), || unpack(&bytes, size));
    let converted = match (stored.type_char(), float, element) {
        (TypeChar::Float, Some(from), Type::Float(to)) if from == to => {
            return Ok(Array { element, sizes, bytes });
        }
        (TypeChar::RawData | TypeChar::Uint, _, Type::Float(to))
            if !is_in_numpy(to) && size == element.bytes() =>
        {
            bits().into_iter().map(|bits| bits & element.mask()).collect()
        }
        (TypeChar::Float, Some(from), Type::Float(to)) => convert_all(&bits(), from, to),
        (TypeChar::Float, Some(from), _) => {
            let values: Vec<_> = bits().into_iter().map(|bits| value_of(bits, from)).collect();
            if let Some(value) = values.iter().find(|value| value.fract() != 0.0) {
                bail!("{value} is not an integer");
            }
            of_integers(values.into_iter().map(|value| value as i128), element)?
        }
        (TypeChar::Int, ..) => {
            of_integers(bits().into_iter().map(|bits| whole.signed(bits).into()), element)?
        }
        (TypeChar::Uint | TypeChar::Bool, ..) => of_integers(bits().into_iter().map(i128::from), element)?,
        _ => bail!("its elements are {stored}, which cannot be read as {element}"),
    };
    Ok(Array { element, sizes, bytes: pack(&converted, element.bytes()) })
}

/// The contents of a file. A format that NumPy lacks is widened to f32, which holds it exactly.
pub fn write(array: &Array) -> std::io::Result<Vec<u8>> {
    let (element, bits) = (array.element, unpack(&array.bytes, array.element.bytes()));
    let signed = || bits.iter().map(|&bits| element.signed(bits));
    match (element, element.bytes()) {
        (Type::Float(Format::F64), _) => contents(array, bits.into_iter().map(f64::from_bits)),
        (Type::Float(Format::F16), _) => {
            contents(array, bits.into_iter().map(|bits| half::f16::from_bits(bits as u16)))
        }
        (Type::Float(format), _) => {
            let singles = if format == Format::F32 { bits } else { convert_all(&bits, format, Format::F32) };
            contents(array, singles.into_iter().map(|bits| f32::from_bits(bits as u32)))
        }
        (Type::Int(1), _) => contents(array, signed().map(|value| value != 0)),
        (_, 1) => contents(array, signed().map(|value| value as i8)),
        (_, 2) => contents(array, signed().map(|value| value as i16)),
        (_, 4) => contents(array, signed().map(|value| value as i32)),
        _ => contents(array, signed()),
    }
}

fn contents<T: AutoSerialize>(array: &Array, elements: impl Iterator<Item = T>) -> std::io::Result<Vec<u8>> {
    let (mut bytes, shape): (_, Vec<_>) = (Vec::new(), array.sizes.iter().map(|&size| size as u64).collect());
    let mut writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(&mut bytes).begin_nd()?;
    writer.extend(elements)?;
    writer.finish()?;
    Ok(bytes)
}

fn is_in_numpy(format: Format) -> bool {
    matches!(format, Format::F16 | Format::F32 | Format::F64)
}

/// MLIR's integers have no sign, so a value fits if it does with either.
fn of_integers(values: impl Iterator<Item = i128>, element: Type) -> anyhow::Result<Vec<u64>> {
    if let Type::Float(format) = element {
        return Ok(convert_all(
            &values.map(|value| (value as f64).to_bits()).collect::<Vec<_>>(),
            Format::F64,
            format,
        ));
    }
    let range = -(1 << (element.bits() - 1))..1 << element.bits();
    let bits = |value| range.contains(&value).then_some(value as u64 & element.mask());
    values.map(|value| bits(value).with_context(|| format!("{value} does not fit in {element}"))).collect()
}

/// From Fortran's order to C's.
fn transposed(bytes: &[u8], size: usize, sizes: &[usize]) -> Vec<u8> {
    let source = |index| {
        let step = |(rest, offset), &count| (rest / count, offset * count + rest % count);
        sizes.iter().rev().fold((index, 0), step).1
    };
    (0..bytes.len() / size).flat_map(|index| &bytes[source(index) * size..][..size]).copied().collect()
}
