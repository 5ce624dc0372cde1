//! Parses a `text/event-stream`, however it is chunked.

use super::TooLong;
use mcp_lockstep_model::SseFields;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SseEvent {
    /// Empty for an event that only sets an id or `retry`, as one that primes a stream does.
    pub data: Vec<u8>,
    pub fields: SseFields,
}

/// A streaming parser. As the standard says, it drops a last event that no blank line ends.
#[derive(Debug, Default)]
pub struct SseParser {
    limit: usize,
    /// The bytes read since the last event. Comments count, so that the limit also ends a stream of
    /// nothing but comments.
    since_event: usize,
    line: Vec<u8>,
    data: Option<Vec<u8>>,
    fields: SseFields,
    past_first_line: bool,
    after_carriage_return: bool,
}

impl SseParser {
    /// At most `limit` bytes may pass between two events.
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Hands over each event that `chunk` completes.
    pub fn push(
        &mut self,
        mut chunk: &[u8],
        mut emit: impl FnMut(SseEvent),
    ) -> Result<(), TooLong> {
        while let Some(&first) = chunk.first() {
            if std::mem::take(&mut self.after_carriage_return) && first == b'\n' {
                chunk = &chunk[1..];
                continue;
            }
            let end = memchr::memchr2(b'\r', b'\n', chunk);
            let taken = end.map_or(chunk.len(), |end| end + 1);
            self.since_event += taken;
            if self.since_event > self.limit {
                return Err(TooLong);
            }
            self.line.extend_from_slice(&chunk[..end.unwrap_or(taken)]);
            if let Some(end) = end {
                self.after_carriage_return = chunk[end] == b'\r';
                self.end_line().into_iter().for_each(&mut emit);
            }
            chunk = &chunk[taken..];
        }
        Ok(())
    }

    pub fn buffered(&self) -> usize {
        self.line.len() + self.data.as_ref().map_or(0, Vec::len)
    }

    fn end_line(&mut self) -> Option<SseEvent> {
        let mut line = std::mem::take(&mut self.line);
        if !std::mem::replace(&mut self.past_first_line, true) && line.starts_with(BYTE_ORDER_MARK)
        {
            line.drain(..BYTE_ORDER_MARK.len());
        }
        if line.is_empty() {
            return self.end_event();
        }
        self.set_field(line);
        None
    }

    fn set_field(&mut self, mut line: Vec<u8>) {
        let colon = memchr::memchr(b':', &line).unwrap_or(line.len());
        let padding = usize::from(line.get(colon + 1) == Some(&b' '));
        let start = line.len().min(colon + 1 + padding);
        let text = || Some(String::from_utf8_lossy(&line[start..]).into_owned());
        match (&line[..colon], &mut self.data) {
            (b"data", Some(data)) => {
                data.push(b'\n');
                data.extend_from_slice(&line[start..]);
            }
            (b"data", None) => {
                line.drain(..start);
                self.data = Some(line);
            }
            (b"event", _) => self.fields.event = text(),
            (b"id", _) if !line.contains(&0) => self.fields.id = text(),
            (b"retry", _) if line[start..].iter().all(u8::is_ascii_digit) => {
                self.fields.retry = text().and_then(|digits| digits.parse().ok())
            }
            _ => {}
        }
    }

    fn end_event(&mut self) -> Option<SseEvent> {
        let (data, fields) = (self.data.take(), std::mem::take(&mut self.fields));
        if data.is_none() && fields.id.is_none() && fields.retry.is_none() {
            return None;
        }
        self.since_event = 0;
        let data = data.unwrap_or_default();
        Some(SseEvent { data, fields })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(stream: &str, chunk: usize, limit: usize) -> Result<Vec<SseEvent>, TooLong> {
        let (mut parser, mut events) = (SseParser::new(limit), Vec::new());
        for piece in stream.as_bytes().chunks(chunk) {
            parser.push(piece, |event| events.push(event))?;
        }
        Ok(events)
    }

    fn event(data: &str, id: Option<&str>, name: Option<&str>) -> SseEvent {
        let fields =
            SseFields { id: id.map(str::to_owned), event: name.map(str::to_owned), retry: None };
        let data = data.into();
        SseEvent { data, fields }
    }

    #[test]
    fn events_do_not_depend_on_chunks_or_line_endings() {
        let stream = "\u{feff}event: endpoint\r\ndata: /a\r\n\r\n: idle\n\nid:7\r\r\
                      data:x\ndata\ndata:  y\nretry: 5\n\nevent: lone\n\ndata: cut short\n";
        let mut expected = [
            event("/a", None, Some("endpoint")),
            event("", Some("7"), None),
            event("x\n\n y", None, None),
        ];
        expected[2].fields.retry = Some(5);
        for chunk in 1..=stream.len() {
            assert_eq!(parse(stream, chunk, 100).unwrap(), expected);
        }
    }

    #[test]
    fn the_limit_bounds_each_event_and_not_the_stream() {
        assert_eq!(parse(&"data: x\n\n".repeat(50), 7, 20).unwrap().len(), 50);
        for endless in ["data: x\n", ": idle\n\n", "x"] {
            assert_eq!(parse(&endless.repeat(50), 7, 20), Err(TooLong));
        }
    }
}
