use super::binary;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// A specimen that listens on a free loopback port until it is dropped.
pub struct HttpSpecimen {
    child: Child,
    pub url: String,
}

impl HttpSpecimen {
    pub fn start(args: &[&str]) -> Self {
        Self::listen("--http", args)
    }

    /// `transport` is `--http` or `--sse`.
    pub fn listen(transport: &str, args: &[&str]) -> Self {
        let mut child = Command::new(binary())
            .args(["specimen", transport, "0"])
            .args(args)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut announcement = String::new();
        let mut stdout = BufReader::new(child.stdout.as_mut().unwrap());
        stdout.read_line(&mut announcement).unwrap();
        let url = announcement.split_whitespace().last();
        let url = url.expect("the specimen prints its URL").to_owned();
        Self { child, url }
    }
}

impl Drop for HttpSpecimen {
    fn drop(&mut self) {
        // It may have a fault that has already ended it.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
