use super::*;
use mcp_lockstep_core::finding::Status;

fn image_of(bytes: usize) -> Act {
    let image = json!({"type": "image", "mimeType": "image/png", "data": "A".repeat(bytes)});
    Act::Result(json!({"content": [image]}))
}

/// `large` is called `times` times, and then a tool that crashes.
async fn crash_after(large: fn() -> Act, times: usize) -> Report {
    let tools = Toolbox::default().tool("large", json!({}), move |_| large());
    let mut settings = tools.tool("fatal", json!({}), |_| Act::Panic("no row")).settings();
    settings.limits.case_bytes = 256 << 10;
    let calls = (1..=times).map(|id| call(id, "large"));
    replay(&settings, &session(calls.chain([call(times + 1, "fatal")]))).await
}

#[tokio::test(start_paused = true)]
async fn a_script_is_sent_to_its_end_though_its_answers_outgrow_a_case() {
    for (large, times) in [((|| image_of(30_000)) as fn() -> Act, 20), (|| text("ok"), 300)] {
        assert_eq!(only_failure(&crash_after(large, times).await).concerns, ["tool fatal"]);
    }
}

#[tokio::test(start_paused = true)]
async fn answers_that_cannot_be_abridged_end_the_script_with_exit_3() {
    let many_items =
        || Act::Result(json!({"content": vec![json!({"type": "text", "text": "a"}); 200]}));
    assert_incomplete(&crash_after(many_items, 60).await, "--max-case-size");
}

#[tokio::test(start_paused = true)]
async fn an_expectation_is_held_against_the_whole_answer() {
    let mut settings = Toolbox::default().tool("a", json!({}), |_| image_of(100_000)).settings();
    settings.limits.case_bytes = 1 << 20;
    let expect = json!({"result": {"content": [{"data": "A".repeat(100_000)}]}});
    let first = json!({"send": call(1, "a"), "expect": expect});
    let script = session([first].into_iter().chain((2..40).map(|id| call(id, "a"))));
    assert_passes(&replay(&settings, &script).await);
}

#[tokio::test(start_paused = true)]
async fn an_answer_over_the_limit_is_not_verified_and_names_the_flag() {
    let mut settings = Toolbox::default().tool("a", json!({}), |_| image_of(400_000)).settings();
    settings.limits.message_bytes = 100_000;
    let report = check(&settings).await;
    assert_incomplete(&report, "--max-message-size");
    assert_eq!(rule(&report, "server.bounded-output").status, Status::NotVerified);
}

#[tokio::test(start_paused = true)]
async fn more_pages_than_we_follow_are_not_verified() {
    for (method, member, exit_code) in
        [("resources/list", "resources", 0), ("tools/list", "tools", 3)]
    {
        let pages = move |request: &Value| {
            let page = match request["params"]["cursor"].as_str() {
                Some(cursor) => cursor.parse().ok()?,
                None => 0,
            };
            let result = json!({member: [], "nextCursor": (page + 1_u32).to_string()});
            (request["method"] == method).then_some(Act::Result(result))
        };
        let mut settings = Toolbox::default().filter(pages).settings();
        settings.limits.pages = 5;
        let report = check(&settings).await;
        assert_eq!(report.exit_code(), exit_code, "{:#?}", failing(&report));
        let ends = rule(&report, "pagination.terminates");
        assert_eq!(ends.status, Status::NotVerified);
        assert!(ends.reason.as_ref().unwrap().contains("--max-pages"));
    }
}
