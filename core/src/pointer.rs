//! JSON Pointers (RFC 6901).

pub fn inside(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", escaped(key))
}

pub fn escaped(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}
