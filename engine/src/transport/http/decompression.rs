//! Decodes a compressed response body as it arrives.

use bytes::{Buf, Bytes};
use flate2::write::{MultiGzDecoder, ZlibDecoder};
use hyper::header::{CONTENT_ENCODING, HeaderMap};
use std::io::{self, Write};

/// Decodes a little at a time, so that the limit on a message's size stops a small body that
/// expands enormously before it has filled our memory.
pub struct Decompressor {
    decoder: Decoder,
    /// Received, and not yet decoded.
    input: Bytes,
}

enum Decoder {
    Gzip(Box<MultiGzDecoder<Vec<u8>>>),
    Deflate(ZlibDecoder<Vec<u8>>),
}

impl Decompressor {
    /// None for a body that is not encoded. The error names an encoding that we cannot decode.
    pub fn for_response(headers: &HeaderMap) -> Result<Option<Self>, String> {
        let values = headers.get_all(CONTENT_ENCODING).iter();
        let values: Vec<_> = values.map(|it| it.as_bytes().escape_ascii().to_string()).collect();
        let named = values.join(",").to_ascii_lowercase();
        let codings = named.split(',').map(str::trim);
        let codings: Vec<_> = codings.filter(|it| !matches!(*it, "" | "identity")).collect();
        let decoder = match codings[..] {
            ["gzip" | "x-gzip"] => Decoder::Gzip(Box::new(MultiGzDecoder::new(Vec::new()))),
            ["deflate"] => Decoder::Deflate(ZlibDecoder::new(Vec::new())),
            // Clients ignore a name that is no compression at all, such as `utf-8` or `none`.
            _ if !codings.iter().any(|it| COMPRESSIONS.contains(it)) => return Ok(None),
            _ => return Err(codings.join(", ")),
        };
        Ok(Some(Self { decoder, input: Bytes::new() }))
    }

    /// Takes the next piece of the body, once [`Self::next_chunk`] has used up the last.
    pub fn push(&mut self, encoded: Bytes) {
        self.input = encoded;
    }

    /// The next decoded bytes, or none if more input is needed.
    pub fn next_chunk(&mut self) -> io::Result<Option<Bytes>> {
        while !self.input.is_empty() {
            let (used, decoded) = match &mut self.decoder {
                Decoder::Gzip(it) => (write_once(it, &self.input)?, std::mem::take(it.get_mut())),
                Decoder::Deflate(it) => {
                    (write_once(it, &self.input)?, std::mem::take(it.get_mut()))
                }
            };
            self.input.advance(used);
            if !decoded.is_empty() {
                return Ok(Some(decoded.into()));
            }
            if used == 0 {
                return Err(io::Error::other("there are bytes after the compressed data"));
            }
        }
        Ok(None)
    }
}

/// The compressions in the registry of HTTP content codings that servers use.
const COMPRESSIONS: [&str; 7] =
    ["gzip", "x-gzip", "deflate", "br", "zstd", "compress", "x-compress"];

/// Flushes too, since an event on a stream has to be seen before the stream ends.
fn write_once(decoder: &mut impl Write, input: &[u8]) -> io::Result<usize> {
    let used = decoder.write(input)?;
    decoder.flush().map(|()| used)
}

#[cfg(test)]
mod tests {
    use super::*;
    use flate2::Compression;
    use flate2::write::GzEncoder;

    fn decompressor(coding: &str) -> Result<Option<Decompressor>, String> {
        let headers = HeaderMap::from_iter([(CONTENT_ENCODING, coding.parse().unwrap())]);
        Decompressor::for_response(&headers)
    }

    fn chunks(encoded: &[u8], piece_size: usize) -> Vec<Bytes> {
        let (mut gzip, mut chunks) = (decompressor("GZip").unwrap().unwrap(), Vec::new());
        for piece in encoded.chunks(piece_size) {
            gzip.push(Bytes::copy_from_slice(piece));
            chunks.extend(std::iter::from_fn(|| gzip.next_chunk().unwrap()));
        }
        chunks
    }

    fn gzipped(text: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn decoding_does_not_depend_on_how_the_body_is_cut() {
        let two_members = [gzipped(b"one, "), gzipped(b"two")].concat();
        for piece_size in 1..=two_members.len() {
            assert_eq!(chunks(&two_members, piece_size).concat(), b"one, two");
        }
    }

    #[test]
    fn a_body_that_expands_enormously_comes_in_small_chunks() {
        let sizes: Vec<_> =
            chunks(&gzipped(&vec![0; 1 << 20]), usize::MAX).iter().map(Bytes::len).collect();
        assert_eq!(sizes.iter().sum::<usize>(), 1 << 20);
        assert!(sizes.iter().all(|size| *size <= 128 << 10), "{sizes:?}");
    }

    #[test]
    fn only_a_compression_that_we_lack_is_an_error() {
        assert_eq!(decompressor("identity, BR").err().as_deref(), Some("br"));
        for plain in ["identity", "utf-8", ""] {
            assert!(decompressor(plain).unwrap().is_none());
        }
    }
}
