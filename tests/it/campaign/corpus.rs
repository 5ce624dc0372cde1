use super::*;
use crate::support::*;
use mcp_lockstep_core::corpus::{self, Corpus, MOST_SEQUENCES, Sequence};
use mcp_lockstep_core::script::{Script, Step};
use std::ops::Range;
use std::path::Path;

fn pings(ids: Range<u32>) -> Vec<Sequence> {
    let ping = |id| Script::of(vec![Step::send(request(id, "ping", json!({})))]);
    ids.filter_map(|id| Sequence::of(&ping(id))).collect()
}

fn keep(folder: &Path, sequences: &[Sequence]) {
    Corpus::open(folder).unwrap().keep(sequences.iter()).unwrap();
}

fn kept(folder: &Path) -> Vec<Sequence> {
    Corpus::open(folder).unwrap().sequences().cloned().collect()
}

#[test]
fn a_later_run_replays_what_an_earlier_one_kept() {
    let (sandbox, server) = (Sandbox::new(), small(&[]));
    let fuzz = |more: &[&str]| {
        let args = ["fuzz", "--stdio", &server, "--seed", "1", "--corpus", "corpus"];
        sandbox.run(&[&args[..], more].concat()).exits(0);
        sandbox.report().stats.cases
    };
    let without = fuzz(&["--cases", "0"]);
    fuzz(&["--cases", "12"]);
    let count = kept(&sandbox.path("corpus")).len() as u64;
    assert!(count > 0);
    assert_eq!(fuzz(&["--cases", "0"]), without + count);
}

#[test]
fn a_kept_call_obeys_the_tool_policy_of_the_run_that_replays_it() {
    let sandbox = Sandbox::new();
    let arguments = json!({"name": "erase", "arguments": {}});
    let text = opened(json!({"lockstep": 1}), request(2, "tools/call", arguments));
    let script = mcp_lockstep_core::transcript::parse("call", text.as_bytes()).unwrap();
    keep(&sandbox.path("corpus"), &[Sequence::of(&script).unwrap()]);
    let logged = shell_words::join([
        "sh",
        "-c",
        &format!("tee -a sent | {}", specimen(&["--style", "only-2025-06-18"])),
    ]);
    sandbox.run(&["check", "--stdio", &logged, "--corpus", "corpus"]).exits(0);
    let sent = std::fs::read(sandbox.path("sent")).unwrap();
    let sent = String::from_utf8_lossy(&sent);
    assert!(sent.contains("\"echo\"") && !sent.contains("\"erase\""));
}

#[test]
fn a_full_corpus_makes_room_without_touching_the_users_files() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("corpus");
    let edited = pings(0..1)[0].text().replace("ping", "tools/list");
    sandbox.write("corpus/kept/0000000000000000.jsonl", &edited);
    keep(&folder, &pings(0..MOST_SEQUENCES as u32));
    let newer = pings(1000..1010);
    keep(&folder, &newer);

    let kept = kept(&folder);
    assert_eq!(kept.len(), MOST_SEQUENCES);
    assert!(newer.iter().all(|sequence| kept.contains(sequence)));
    assert_eq!(sandbox.read("corpus/kept/0000000000000000.jsonl"), edited);
}

#[test]
fn merging_keeps_each_sequence_once() {
    let sandbox = Sandbox::new();
    let shards = [sandbox.path("one"), sandbox.path("two")];
    keep(&shards[0], &pings(0..3));
    keep(&shards[1], &pings(2..5));
    assert_eq!(corpus::merge(&shards, &sandbox.path("all")), Ok(5));
}

#[test]
fn check_does_not_take_a_misspelt_corpus_for_an_empty_one() {
    let args = ["check", "--stdio", &small(&[]), "--corpus", "pnis"];
    Sandbox::new().run(&args).exits(2).says("pnis");
}

#[test]
fn a_run_that_keeps_nothing_leaves_a_corpus_that_check_and_merge_take() {
    let (sandbox, server) = (Sandbox::new(), small(&[]));
    let target = ["--stdio", &server, "--corpus", "corpus"];
    let fuzz = ["fuzz", "--seed", "1", "--cases", "0", "--out", "shard"];
    sandbox.run(&[&fuzz[..], &target].concat()).exits(0);
    assert_eq!(kept(&sandbox.path("corpus")), []);

    sandbox.run(&[&["check"][..], &target].concat()).exits(0);
    sandbox.run(&["merge", "shard", "corpus", "--corpus", "all"]).exits(0);
    assert!(sandbox.path("all").is_dir());
}

#[test]
fn the_corpus_is_created_or_refused_before_any_server_starts() {
    let sandbox = Sandbox::new();
    let fuzz =
        |corpus| sandbox.run(&["fuzz", "--seed", "1", "--stdio", "./missing", "--corpus", corpus]);
    fuzz("corpus").exits(3);
    assert!(sandbox.path("corpus").is_dir());

    sandbox.write("ping.jsonl", pings(0..1)[0].text());
    fuzz("ping.jsonl").exits(2).says("--corpus: cannot create ping.jsonl");
}
