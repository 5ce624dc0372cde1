//! The parsers of what users and servers write.

use mcp_lockstep_core::framing::lines::LineSplitter;
use mcp_lockstep_core::framing::sse::SseParser;
use mcp_lockstep_core::transcript;

/// Small enough for the fuzzer to pass.
const LIMIT: usize = 200;

/// Whatever follows a header is refused, or is a script that survives being stored.
pub fn script(data: &[u8]) {
    transcript(&[b"{\"lockstep\":1}\n", data].concat());
}

/// Whatever is read as a script is stored in a form that reads back the same.
pub fn transcript(data: &[u8]) {
    let Ok(script) = transcript::parse("input", data) else {
        return;
    };
    let stored = script.to_jsonl();
    match transcript::parse("stored", stored.as_bytes()) {
        Ok(again) => assert_eq!(again.to_jsonl(), stored),
        Err(failure) => panic!("{failure}, in:\n{stored}"),
    }
}

/// The events of a stream do not depend on how it is cut, and the parser holds a bounded part of it.
pub fn sse(data: &[u8]) {
    assert_same_however_cut(data, |chunks| {
        let (mut parser, mut events) = (SseParser::new(LIMIT), Vec::new());
        for chunk in chunks {
            parser.push(chunk, |event| events.push(event)).ok()?;
            assert!(parser.buffered() <= LIMIT);
        }
        Some(events)
    });
}

/// The same for lines on stdout.
pub fn framing(data: &[u8]) {
    assert_same_however_cut(data, |chunks| {
        let (mut splitter, mut lines) = (LineSplitter::new(LIMIT), Vec::new());
        for chunk in chunks {
            splitter.push(chunk, |line| lines.push(line)).ok()?;
            assert!(splitter.buffered() <= LIMIT);
        }
        lines.extend(splitter.finish());
        assert!(lines.iter().all(|line| !line.contains(&b'\n')));
        Some(lines)
    });
}

fn assert_same_however_cut<T: PartialEq + std::fmt::Debug>(
    data: &[u8],
    parse: impl Fn(std::slice::Chunks<'_, u8>) -> T,
) {
    let whole = parse(data.chunks(data.len().max(1)));
    for size in [1, 2, 7] {
        assert_eq!(parse(data.chunks(size)), whole, "in chunks of {size}");
    }
}
