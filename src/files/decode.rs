//! Turns a file's bytes into text, whichever way Unicode was saved.

use super::Flaw;
use std::borrow::Cow;

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Flaw> {
    match bytes {
        [0x1f, 0x8b, ..] => Err(Flaw::at(1, "the file is compressed; unpack it first")),
        [0xef, 0xbb, 0xbf, rest @ ..] => utf8(rest),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // Without a BOM, the zero half of the first ASCII character gives UTF-16 away.
        [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        _ => utf8(bytes),
    }
    .map(with_line_feeds)
}

fn utf8(bytes: &[u8]) -> Result<Cow<'_, str>, Flaw> {
    std::str::from_utf8(bytes).map(Cow::from).map_err(|error| {
        let cause = "the text is neither UTF-8 nor UTF-16";
        Flaw::at(1 + line_feeds(&bytes[..error.valid_up_to()]), cause)
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>, Flaw> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    let flaw = |text: &str, cause| Flaw::at(1 + line_feeds(text.as_bytes()), cause);
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(decoded.map_err(|_| flaw(&text, "not valid UTF-16"))?);
    }
    match odd {
        [] => Ok(text.into()),
        _ => Err(flaw(&text, "the UTF-16 text ends in half a character")),
    }
}

/// A file whose lines end in a carriage return alone would otherwise be one line.
fn with_line_feeds(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\n') { text } else { text.replace('\r', "\n").into() }
}

pub fn line_feeds(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
