//! The backslash escapes and formats of `printf`, `echo -e` and `$'…'`.

/// None if the escapes give bytes that are not UTF-8.
pub fn unescape(text: &str) -> Option<String> {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((before, escaped)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let (meaning, length) = escape(escaped).unwrap_or((vec![b'\\'], 0));
        bytes.extend(meaning);
        rest = &escaped[length..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8(bytes).ok()
}

/// The bytes that `text` stands for after a backslash, and how much of it that takes. None for an
/// escape that stays as it is, such as half of a surrogate pair, which JSON then reads.
fn escape(text: &str) -> Option<(Vec<u8>, usize)> {
    let number = |skip: usize, radix: u32, most: usize| {
        let digits = text[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        Some((u32::from_str_radix(&text[skip..skip + digits], radix).ok()?, skip + digits))
    };
    let byte = |(code, length): (u32, _)| Some((vec![u8::try_from(code).ok()?], length));
    let character = |(code, length)| Some((char::from_u32(code)?.to_string().into_bytes(), length));
    match *text.as_bytes().first()? {
        b'n' => Some((vec![b'\n'], 1)),
        b'r' => Some((vec![b'\r'], 1)),
        b't' => Some((vec![b'\t'], 1)),
        same @ (b'\\' | b'\'' | b'"') => Some((vec![same], 1)),
        b'x' => byte(number(1, 16, 2)?),
        b'0'..=b'7' => byte(number(0, 8, 3)?),
        b'u' => character(number(1, 16, 4)?),
        b'U' => character(number(1, 16, 8)?),
        _ => None,
    }
}

/// What `printf` prints. None for a format that is not understood here.
pub fn printf(format: &str, mut arguments: &[&str]) -> Option<String> {
    let mut output = String::new();
    loop {
        let (mut rest, before) = (format, arguments.len());
        while let Some((plain, directive)) = rest.split_once('%') {
            output += &unescape(plain)?;
            let mut argument = || arguments.split_off_first().copied().unwrap_or_default();
            match directive.bytes().next()? {
                b'%' => output.push('%'),
                b's' | b'd' => output += argument(),
                b'b' => output += &unescape(argument())?,
                _ => return None,
            }
            rest = &directive[1..];
        }
        output += &unescape(rest)?;
        // The format is used again for as long as arguments are left.
        if arguments.is_empty() || arguments.len() == before {
            return Some(output);
        }
    }
}
