//! Compressed responses, and other ways in which HTTP lets a server wrap the same reply.

use super::harness::*;
use super::stub::{Asked, Stub, except};
use crate::support::Sandbox;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use mcp_lockstep_model::{Event, Limit};
use serde_json::json;
use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;

const PONG: &str = r#"{"jsonrpc":"2.0","id":2,"result":{}}"#;

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn encoded_reply(out: &mut dyn Write, coding: &str, body: &[u8]) -> io::Result<()> {
    let length = body.len();
    let headers = format!("content-encoding: {coding}\r\ncontent-length: {length}");
    write!(out, "HTTP/1.1 200 \r\ncontent-type: application/json\r\n{headers}\r\n\r\n")?;
    out.write_all(body)
}

fn answering_ping(coding: &'static str, body: Vec<u8>) -> Stub {
    Stub::start(except("ping", move |_: &Asked, out: &mut dyn Write| {
        encoded_reply(out, coding, &body)
    }))
}

#[tokio::test]
async fn a_compressed_reply_is_read_though_we_ask_for_none() {
    let mut deflated = ZlibEncoder::new(Vec::new(), Compression::fast());
    deflated.write_all(PONG.as_bytes()).unwrap();
    for (coding, body) in [("gzip", gzipped(PONG)), ("deflate", deflated.finish().unwrap())] {
        let stub = answering_ping(coding, body);
        let trace = run(&at(&stub.url), &session([ping(2)])).await;
        assert_eq!((result(&trace, 2), broken_rules(&trace)), (json!({}), vec![]));
        assert!(stub.asked().iter().all(|it| it.header("accept-encoding") == Some("identity")));
    }
}

#[tokio::test]
async fn an_event_on_a_compressed_stream_is_read_before_the_stream_ends() {
    let stub = Stub::start(except("ping", |_: &Asked, out: &mut dyn Write| {
        let headers = "content-type: text/event-stream\r\ncontent-encoding: gzip";
        write!(out, "HTTP/1.1 200 \r\n{headers}\r\nconnection: close\r\n\r\n")?;
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        write!(encoder, "data: {PONG}\n\n").and(encoder.flush())?;
        out.write_all(encoder.get_ref()).and(super::stub::hang_up())
    }));
    let trace = run(&at(&stub.url), &session([ping(2)])).await;
    assert_eq!((result(&trace, 2), broken_rules(&trace)), (json!({}), vec![]));
}

#[tokio::test]
async fn the_limit_on_size_applies_to_the_decompressed_body() {
    let body = gzipped(&format!("{PONG}{}", " ".repeat(100_000)));
    assert!(body.len() < 10_000);
    let stub = answering_ping("gzip", body);
    let mut settings = at(&stub.url);
    settings.limits.message_bytes = 10_000;
    let trace = run(&settings, &session([ping(2)])).await;
    assert!(trace.events.contains(&Event::LimitReached { limit: Limit::MessageSize }));
}

#[tokio::test]
async fn a_body_that_is_not_compressed_as_it_says_is_no_reply() {
    let stub = answering_ping("gzip", PONG.into());
    let trace = run(&at(&stub.url), &session([ping(2)])).await;
    assert_eq!(broken_rules(&trace), ["jsonrpc.reply"]);
}

#[tokio::test]
async fn a_compression_that_we_cannot_read_is_named_and_not_held_against_the_server() {
    let stub = answering_ping("br", vec![1, 2, 3]);
    let failure = try_run(&at(&stub.url), &session([ping(2)]), &patient()).await.unwrap_err();
    assert!(failure.to_string().contains("compresses its response with br"), "{failure}");
}

#[tokio::test]
async fn a_recorded_client_gets_the_reply_decompressed() {
    let (sandbox, stub) = (Sandbox::new(), answering_ping("gzip", gzipped(PONG)));
    let mut command = sandbox.command(&["record", "-o", "out.jsonl", "--http", &stub.url]);
    let mut recorder = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    let mut announcement = String::new();
    BufReader::new(recorder.stdout.as_mut().unwrap()).read_line(&mut announcement).unwrap();
    let proxy = at(announcement.split_whitespace().last().unwrap());
    let trace = try_run(&proxy, &session([ping(2)]), &patient()).await;
    recorder.kill().and(recorder.wait()).unwrap();
    let trace = trace.unwrap();
    assert_eq!(result(&trace, 2), json!({}));
    assert_eq!(trace.answer(2).headers.get("content-encoding"), None);
}

#[tokio::test]
async fn interim_responses_header_case_and_media_type_parameters_change_nothing() {
    let stub = Stub::start(except("ping", |_: &Asked, out: &mut dyn Write| {
        write!(out, "HTTP/1.1 100 \r\n\r\nHTTP/1.1 103 \r\nLink: </a>\r\n\r\n")?;
        let media_type = "CONTENT-TYPE: Application/JSON ; Charset=\"UTF-8\"\r\n";
        super::stub::respond(out, 200, media_type, PONG)
    }));
    let trace = run(&at(&stub.url), &session([ping(2)])).await;
    assert_eq!((result(&trace, 2), broken_rules(&trace)), (json!({}), vec![]));
}
