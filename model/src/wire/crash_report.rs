//! Reads the crash report, if there is one, at the end of a dead server's stderr.

use super::quote::quote;

/// A source line in a minified bundle can be megabytes long.
const SOURCE_CHARS: usize = 120;
/// What Go, Rust, V8 and CPython print when the runtime itself gives up.
const PANIC_MARKERS: [&str; 5] =
    ["panic: ", "panicked", "fatal error: ", "FATAL ERROR: ", "Fatal Python error: "];
/// What comes just before a package's name in a path.
const PACKAGE_FOLDERS: [&str; 2] = ["-packages", "node_modules"];
/// Parts of the paths of a runtime's own code.
const RUNTIME_PATHS: [&str; 4] = ["/lib/python", "\\Lib\\", "<frozen", "node:"];
/// Begins the site of a crash that left no report. Such a line may be only the last one logged.
pub(crate) const LAST_LINE: &str = "last line: ";

#[derive(Debug, Default, PartialEq)]
pub struct CrashReport {
    /// The line that says why the server died.
    pub reason: String,
    /// The failing frames or the panic line, without line numbers, addresses or values.
    pub site: String,
}

struct Frame<'a> {
    /// None for the author's own code.
    package: Option<&'a str>,
    description: String,
}

/// None if stderr does not end in a report: an earlier one was logged and outlived.
pub fn report(stderr: &str) -> Option<CrashReport> {
    let lines: Vec<_> = lines(stderr).collect();
    python_traceback(stderr, &lines).or_else(|| stack_trace(&lines)).or_else(|| panic(&lines))
}

/// Where the server died, or nothing if it did not say.
pub fn crash_site(stderr: &str) -> String {
    report(stderr).map(|report| report.site).unwrap_or_default()
}

/// For a server that left no report, and gave up with a message of its own.
pub fn site_of_last_line(stderr: &str) -> String {
    let line = lines(stderr).next_back().map(without_values);
    line.map(|line| format!("{LAST_LINE}{line}")).unwrap_or_default()
}

/// For a server that left no report.
pub fn last_line(stderr: &str) -> Option<String> {
    lines(stderr).next_back().map(quote)
}

/// The type of an uncaught exception in Python or Node.js. It is part of a crash's cause, which
/// baselines store, so anything else that tells crashes apart belongs in the site.
pub fn exception(stderr: &str) -> Option<&str> {
    let last = lines(stderr).next_back()?;
    if last.starts_with("Node.js v") {
        return lines(stderr).rev().find_map(exception_type);
    }
    exception_type(last).filter(|_| stderr.contains("File \""))
}

fn lines(stderr: &str) -> impl DoubleEndedIterator<Item = &str> {
    let bare =
        stderr.lines().map(|line| line.trim_start_matches([' ', '\t', '|', '+', '-']).trim_end());
    bare.filter(|line| line.contains(char::is_alphabetic))
}

fn exception_type(line: &str) -> Option<&str> {
    let name = line.split([':', ' ']).next()?;
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c));
    (is_name && (name.ends_with("Error") || name.ends_with("Exception"))).then_some(name)
}

/// Frames, outermost first and each followed by its source line, and then the exception.
fn python_traceback(stderr: &str, lines: &[&str]) -> Option<CrashReport> {
    let is_frame = |line: &&str| line.starts_with("File \"");
    let last_frame = lines.iter().rposition(is_frame)?;
    let is_exception = |line: &&str| {
        let name = line.split(':').next().unwrap_or_default();
        name.chars().all(|c| c.is_alphanumeric() || "._".contains(c))
            && name.contains(char::is_uppercase)
    };
    let after_frame = &lines[last_frame + 1..];
    let exception = after_frame.iter().take(2).rposition(is_exception)?;
    // An exception's message may go on for many indented lines.
    let goes_on = stderr.trim_end().lines().next_back()?.starts_with(' ');
    if exception + 1 < after_frame.len() && !goes_on {
        return None;
    }
    let begins = lines[..last_frame].iter().rposition(|line| line.contains("Traceback ("));
    let traceback = &lines[begins.unwrap_or(0)..=last_frame + exception];
    let frames = traceback.iter().enumerate().rev().filter(|(_, line)| is_frame(line));
    let frames = frames.map(|(at, line)| {
        let function = line.rsplit_once(", in ").map_or("", |(_, function)| function);
        let source = traceback.get(at + 1).filter(|next| !is_frame(next));
        Frame { package: package(line), description: with_source(function, source.copied()) }
    });
    Some(CrashReport { reason: quote(after_frame[exception]), site: site(frames) })
}

/// An error and then its frames, innermost first, as JavaScript, Java and .NET print them.
fn stack_trace(lines: &[&str]) -> Option<CrashReport> {
    let is_frame = |line: &&str| line.starts_with("at ");
    let is_uncaught_in_node = lines.last()?.starts_with("Node.js v");
    let last_frame = lines.iter().rposition(is_frame)?;
    let is_trailer = |line: &&str| line.starts_with("... ") || line.contains(": ");
    let trailer = &lines[last_frame + 1..];
    if !is_uncaught_in_node && !trailer.iter().all(is_trailer) {
        return None;
    }
    let heading = lines[..last_frame].iter().rposition(|line| !is_frame(line))?;
    // A Rust backtrace has such lines too, each below a numbered function.
    if lines[heading].starts_with(|c: char| c.is_ascii_digit()) && lines[heading].contains("::") {
        return None;
    }
    let mut before = lines[..=heading].iter().enumerate().rev().take(8);
    let named = before.find(|(_, line)| exception_type(line).is_some());
    let error = named.map_or(heading, |(at, _)| at);
    // Node.js begins with the file and line of the throw, and then that line's source.
    let source = error.checked_sub(2).filter(|at| is_uncaught_in_node && is_location(lines[*at]));
    let mut source = source.map(|at| lines[at + 1]);
    let frames = lines[heading + 1..=last_frame].iter().map(|line| {
        let frame = line["at ".len()..].trim_start_matches("async ");
        let function = frame.split_once('(').map_or("", |(function, _)| function.trim_end());
        Frame { package: package(line), description: with_source(function, source.take()) }
    });
    Some(CrashReport { reason: quote(lines[error]), site: site(frames) })
}

/// A panic line, which a long dump of frames and threads may follow.
fn panic(lines: &[&str]) -> Option<CrashReport> {
    let marker = |line: &str| PANIC_MARKERS.iter().find_map(|marker| line.find(marker));
    let (at, start) =
        lines.iter().enumerate().rev().find_map(|(at, it)| Some((at, marker(it)?)))?;
    let (line, rest) = (&lines[at][start..], &lines[at + 1..]);
    if let Some(place) = line.strip_prefix("panicked at ").filter(|place| place.ends_with(':')) {
        let file = place.rsplit(['/', '\\']).next().and_then(|file| file.split(':').next());
        let message = rest.first().copied().unwrap_or_default();
        let site = format!("{}: {}", file.unwrap_or_default(), without_values(message));
        return Some(CrashReport { reason: quote(format!("{line} {message}")), site });
    }
    let goroutine = rest.iter().skip_while(|line| !line.starts_with("goroutine ")).skip(1);
    let mut functions =
        goroutine.filter_map(|line| Some(line.strip_suffix(')')?.rsplit_once('(')?.0));
    let function = functions.find(|name| *name != "panic" && !name.starts_with("runtime."));
    let place = function.map(|function| format!(" in {function}")).unwrap_or_default();
    Some(CrashReport { reason: quote(lines[at]), site: without_values(line) + &place })
}

fn package(frame: &str) -> Option<&str> {
    let installed = PACKAGE_FOLDERS.iter().find_map(|folder| frame.rsplit_once(folder));
    let name = installed.and_then(|(_, path)| path.split(['/', '\\']).nth(1));
    name.or(RUNTIME_PATHS.iter().any(|part| frame.contains(part)).then_some("runtime"))
}

fn is_location(line: &str) -> bool {
    line.rsplit_once(':').is_some_and(|(_, number)| number.parse::<u32>().is_ok())
}

fn with_source(function: &str, source: Option<&str>) -> String {
    let source: String = source.unwrap_or_default().chars().take(SOURCE_CHARS).collect();
    match (function, source.is_empty()) {
        ("", _) => source,
        (_, true) => function.to_owned(),
        (_, false) => format!("{function}: {source}"),
    }
}

/// The innermost frame. If that is a library's, also the frame that called into that library and
/// the author's innermost one, since two bugs may well fail inside the same library function.
fn site<'a>(innermost_first: impl Iterator<Item = Frame<'a>>) -> String {
    let mut frames = innermost_first.filter(|frame| !frame.description.is_empty());
    let mut chosen = Vec::from_iter(frames.next());
    if let Some(library) = chosen.first().and_then(|frame| frame.package) {
        chosen.extend(frames.find(|frame| frame.package != Some(library)));
    }
    if chosen.last().is_some_and(|frame| frame.package.is_some()) {
        chosen.extend(frames.find(|frame| frame.package.is_none()));
    }
    Vec::from_iter(chosen.into_iter().map(|frame| frame.description)).join(", from ")
}

/// A panic's message up to the first text that it quotes, with each number replaced.
fn without_values(message: &str) -> String {
    let before_quotes = message.split(['"', '\'']).next().unwrap_or_default();
    let words = before_quotes.split_whitespace().map(|word| {
        let is_value = word.contains(|c: char| c.is_ascii_digit() || !c.is_ascii());
        if is_value { "_" } else { word }
    });
    quote(words.collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str = "Traceback (most recent call last):
  File \"/app/s.py\", line 9, in <module>
    main()
  File \"/app/s.py\", line 3, in export
    row = rows[key]
          ~~~~^^^^^
KeyError: 'b'
";
    const NODE: &str = "file:///app/x.js:4
  return a.b();
           ^

TypeError: a.b is not a function
    at find (file:///app/x.js:4:12)
    at node:internal/main:1:1 {
  code: 'E'
}

Node.js v20.1.0
";
    const GO: &str = "listening
panic: runtime error: index out of range [3] with length 3

goroutine 7 [running]:
panic({0x5f, 0xc0})
\t/usr/go/src/runtime/panic.go:785 +0x132
main.(*Store).lookup(0xc000012345, {0x1})
\t/app/main.go:12 +0x1d
exit status 2
";
    const RUST: &str = "thread 'worker' (41) panicked at src/tools/notes.rs:12:5:
byte index 1 is not a char boundary; it is inside 'é' of `é`
stack backtrace:
   0: notes::title
             at ./src/tools/notes.rs:12:5
note: Some details are omitted.
";
    const JAVA: &str = "Exception in thread \"main\" java.lang.IllegalStateException: closed
\tat com.example.Notes.read(Notes.java:12)
\tat com.example.Main.main(Main.java:3)
";

    fn read(stderr: &str) -> (String, String) {
        let report = report(stderr).unwrap();
        (report.reason, report.site)
    }

    #[test]
    fn each_runtime_gives_its_reason_and_its_site() {
        for (stderr, reason, site) in [
            (PYTHON, "KeyError: 'b'", "export: row = rows[key]"),
            (NODE, "TypeError: a.b is not a function", "find: return a.b();"),
            (
                GO,
                "panic: runtime error: index out of range [3] with length 3",
                "panic: runtime error: index out of range _ with length _ in main.(*Store).lookup",
            ),
            (
                RUST,
                "panicked at src/tools/notes.rs:12:5: byte index 1 is not a char boundary; \
                 it is inside 'é' of `é`",
                "notes.rs: byte index _ is not a char boundary; it is inside",
            ),
            (
                JAVA,
                "Exception in thread \"main\" java.lang.IllegalStateException: closed",
                "com.example.Notes.read",
            ),
            ("Fatal: no database\n    at lookup (/app/i.js:3:9)", "Fatal: no database", "lookup"),
        ] {
            assert_eq!(read(stderr), (reason.to_owned(), site.to_owned()));
        }
    }

    #[test]
    fn a_site_outlives_moved_code_and_other_values() {
        for stderr in [PYTHON, NODE, GO, RUST, JAVA] {
            let moved = stderr.replace("/app/", "/srv/new/").replace("12", "407");
            let moved =
                moved.replace("line 3", "line 8").replace(":4", ":9").replace("[3]", "[70]");
            assert_eq!(read(&moved.replace("'b'", "'c'")).1, read(stderr).1);
        }
    }

    #[test]
    fn a_failure_inside_a_library_names_the_authors_frame_too() {
        let inner =
            "  File \"/usr/lib/python3.11/json/decoder.py\", line 5, in decode\n    raise E\n";
        let stderr = PYTHON.replace("KeyError", &format!("{inner}json.Broken"));
        assert_eq!(read(&stderr).1, "decode: raise E, from export: row = rows[key]");
        let caller = "  File \"/v/site-packages/sdk/s.py\", line 1, in read\n    parse(it)\n";
        let stderr = stderr.replace(inner, &format!("{caller}{inner}"));
        assert_eq!(
            read(&stderr).1,
            "decode: raise E, from read: parse(it), from export: row = rows[key]"
        );
    }

    #[test]
    fn an_uncaught_exception_is_named_by_its_type() {
        let grouped = "  | File \"s.py\", line 3\n  | anyio.ClosedResourceError\n  +------\n";
        assert_eq!(exception(PYTHON), Some("KeyError"));
        assert_eq!(exception(grouped), Some("anyio.ClosedResourceError"));
        assert_eq!(read(grouped).0, "anyio.ClosedResourceError");
        assert_eq!(exception(NODE), Some("TypeError"));
    }

    #[test]
    fn a_long_exception_is_told_by_its_first_line() {
        assert_eq!(read(&format!("{PYTHON}field\n  see the manual\n")).0, "KeyError: 'b'");
    }

    #[test]
    fn a_logged_error_is_no_crash_report() {
        for logged in [PYTHON, JAVA] {
            let stderr = format!("{logged}shutting down\n");
            assert_eq!((report(&stderr), exception(&stderr)), (None, None));
        }
        assert_eq!(report("Error: expected initialize\n"), None);
    }
}
