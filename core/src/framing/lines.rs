//! Cuts a byte stream into lines, however it is chunked.

use super::TooLong;

#[derive(Debug)]
pub struct LineSplitter {
    limit: usize,
    partial: Vec<u8>,
}

impl LineSplitter {
    /// A line may have `limit` bytes before its line feed.
    pub fn new(limit: usize) -> Self {
        Self { limit, partial: Vec::new() }
    }

    /// Hands over each line that `chunk` completes, without its LF or CRLF.
    pub fn push(&mut self, mut chunk: &[u8], mut emit: impl FnMut(Vec<u8>)) -> Result<(), TooLong> {
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            self.extend(&chunk[..end])?;
            let mut line = std::mem::take(&mut self.partial);
            line.pop_if(|last| *last == b'\r');
            emit(line);
            chunk = &chunk[end + 1..];
        }
        self.extend(chunk)
    }

    /// The last line, if the stream ended without a line feed.
    pub fn finish(&mut self) -> Option<Vec<u8>> {
        Some(std::mem::take(&mut self.partial)).filter(|line| !line.is_empty())
    }

    pub fn buffered(&self) -> usize {
        self.partial.len()
    }

    fn extend(&mut self, bytes: &[u8]) -> Result<(), TooLong> {
        if self.partial.len() + bytes.len() > self.limit {
            self.partial = Vec::new();
            return Err(TooLong);
        }
        self.partial.extend_from_slice(bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(stream: &[u8], chunk: usize, limit: usize) -> Result<Vec<Vec<u8>>, TooLong> {
        let (mut splitter, mut lines) = (LineSplitter::new(limit), Vec::new());
        for piece in stream.chunks(chunk) {
            splitter.push(piece, |line| lines.push(line))?;
        }
        lines.extend(splitter.finish());
        Ok(lines)
    }

    #[test]
    fn lines_do_not_depend_on_the_chunks() {
        let stream = b"one\r\n\nt\rwo\n\xff\nlast";
        let expected: [&[u8]; 5] = [b"one", b"", b"t\rwo", b"\xff", b"last"];
        for chunk in 1..=stream.len() {
            assert_eq!(split(stream, chunk, 4).unwrap(), expected);
        }
    }

    #[test]
    fn a_line_over_the_limit_is_refused_ended_or_not() {
        for chunk in [1, 3, 100] {
            assert_eq!(split(b"12345\n", chunk, 4), Err(TooLong));
            assert_eq!(split(b"12345", chunk, 4), Err(TooLong));
        }
    }
}
