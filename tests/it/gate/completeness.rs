use super::*;
use crate::support::Sandbox;
use crate::transports::stub::{self, Asked, Stub};
use std::collections::HashMap;
use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;

fn many_tools(fatal: usize) -> Settings {
    let add = |tools: Toolbox, number: usize| {
        let run = move |_: &Value| if number == fatal { Act::Panic("no row") } else { text("ok") };
        tools.tool(&format!("t{number}"), json!({}), run)
    };
    (0..140).fold(Toolbox::default(), add).settings()
}

#[tokio::test(start_paused = true)]
async fn the_tour_reaches_every_allowed_tool_however_short_the_search() {
    let mut settings = many_tools(135);
    settings.search.time = Some(Duration::ZERO);
    for job in [Job::Check, Job::Fuzz] {
        assert_eq!(only_failure(&run(&settings, job).await).concerns, ["tool t135"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_only_refuses_has_not_been_tested() {
    for method in ["tools/list", "tools/call", "prompts/list"] {
        let refuses =
            move |request: &Value| (request["method"] == method).then_some(Act::Error(-32603));
        let tools = Toolbox::default().tool("a", json!({}), |_| text("ok")).filter(refuses);
        let report = check(&tools.settings()).await;
        assert!(!report.passed);
        assert!(report.incomplete.unwrap().contains(&format!("{method} was never served")));
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_result_counts_as_served_only_for_arguments_that_fit() {
    let failed = || Act::Result(json!({"content": [], "isError": true}));
    let with = |run: Box<dyn Fn(bool) -> Act + Send + Sync>| {
        let run = move |arguments: &Value| run(arguments["q"].is_string());
        Toolbox::default().tool("a", json!({"q": {"type": "string"}}), run).settings()
    };
    let is_down = with(Box::new(move |fits| if fits { Act::Error(-32603) } else { failed() }));
    assert_incomplete(&check(&is_down).await, "tools/call was never served");
    let finds_nothing =
        with(Box::new(move |fits| if fits { failed() } else { Act::Error(-32603) }));
    assert_passes(&check(&finds_nothing).await);
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_finds_fault_with_our_arguments_has_been_tested() {
    assert_passes(
        &check(&Toolbox::default().tool("a", json!({}), |_| Act::Error(-32602)).settings()).await,
    );
}

#[test]
fn a_status_that_lasts_ends_the_run_with_exit_3() {
    for status in [429, 503, 401] {
        let stub = Stub::start(stub::except("ping", move |_: &Asked, out: &mut dyn Write| {
            stub::respond(out, status, "retry-after: 0\r\n", "")
        }));
        let sandbox = Sandbox::new();
        sandbox.write("pings.jsonl", session((1..=50).map(|id| request(id, "ping", json!({})))));
        let run = sandbox.run(&["replay", "pings.jsonl", "--http", &stub.url]);
        run.exits(3).says(&format!("HTTP {status}"));
    }
}

#[test]
fn a_status_that_passes_is_waited_out() {
    let stub = Stub::start(|asked: &Asked, out: &mut dyn Write| {
        static TRIES: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        match asked.is("ping") && TRIES.fetch_add(1, std::sync::atomic::Ordering::SeqCst) < 2 {
            true => stub::respond(out, 503, "retry-after: 0\r\n", ""),
            false => stub::serve(asked, out),
        }
    });
    let sandbox = Sandbox::new();
    let ping = json!({"send": request(1, "ping", json!({})), "expect": {"result": {}}});
    sandbox.write("ping.jsonl", session([ping]));
    sandbox.run(&["replay", "ping.jsonl", "--http", &stub.url]).exits(0);
}

#[tokio::test(start_paused = true)]
async fn an_accepted_crash_does_not_pass_the_rest_of_a_script() {
    let sandbox = Sandbox::new();
    let mut settings = Toolbox::default().tool("a", json!({}), |_| Act::Panic("no row")).settings();
    (settings.baseline, settings.update_baseline) = (Some(sandbox.path("accepted.toml")), true);
    let report = replay(&settings, &session([call(1, "a"), request(2, "ping", json!({}))])).await;
    assert_incomplete(&report, "the server ended before step 4 was sent");
}

#[tokio::test(start_paused = true)]
async fn a_step_that_lacks_a_value_from_an_earlier_reply_is_no_pass() {
    let first = json!({"send": request(1, "ping", json!({})), "label": "first"});
    let cursor = json!({"$from": "first", "pointer": "/result/nextCursor"});
    let script = session([first, request(2, "tools/list", json!({"cursor": cursor}))]);
    let report = replay(&Toolbox::default().settings(), &script).await;
    assert_incomplete(&report, "step 4 could not be sent");
}

#[test]
fn the_tour_goes_on_in_a_new_session_when_the_server_ends_one() {
    let requests = Mutex::new(HashMap::<String, usize>::new());
    let stub = Stub::start(move |asked: &Asked, out: &mut dyn Write| {
        let session = asked.header("mcp-session-id").unwrap_or_default().to_owned();
        let is_lost = !session.is_empty()
            && *requests.lock().unwrap().entry(session).and_modify(|it| *it += 1).or_default() > 12;
        let is_ping_by_name = asked.is("ping") && asked.body["id"].is_string();
        match () {
            () if is_lost => stub::respond(out, 404, "", ""),
            () if is_ping_by_name => stub::reply(asked, out, r#""result":{"status":"pong"}"#),
            () => stub::serve(asked, out),
        }
    });
    let sandbox = Sandbox::new();
    let check = ["check", "--revision", "2025-11-25", "--shrink-time", "0s", "--http", &stub.url];
    sandbox.run(&check).says("the result of ping is not empty");
    sandbox.write("pings.jsonl", session((1..20).map(|id| request(id, "ping", json!({})))));
    sandbox.run(&["replay", "pings.jsonl", "--http", &stub.url]).exits(3).says("ended the session");
}

#[tokio::test(start_paused = true)]
async fn the_tour_reads_every_listed_resource() {
    let resources = |request: &Value| match request["method"].as_str()? {
        "resources/list" if request["params"]["cursor"].is_null() => {
            let listed = (0..300).map(|n| json!({"uri": format!("note:{n}"), "name": "n"}));
            Some(Act::Result(json!({"resources": Vec::from_iter(listed)})))
        }
        "resources/read" if request["params"]["uri"] == "note:290" => Some(Act::Panic("no row")),
        _ => None,
    };
    let report = check(&Toolbox::default().filter(resources).settings()).await;
    assert_eq!(only_failure(&report).concerns, ["resource note:290"]);
}
