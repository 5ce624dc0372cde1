//! A value is blamed for a refusal only if the call fails again when it is alone.

use super::*;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::Instant;

/// A write takes this long, and the server turns away any other that comes meanwhile.
const WRITING: Duration = Duration::from_millis(20);

/// The schema allows quantities up to 1,000, and the tool takes those up to `greatest`.
fn stock(greatest: u64) -> Settings {
    Toolbox::settings_for_each_connection(move || {
        let began = Arc::new(Mutex::new(None::<Instant>));
        let add = move |arguments: &Value| {
            let mut began = began.lock().unwrap();
            if began.is_some_and(|it| it.elapsed() < WRITING) {
                return failure("Busy, try again");
            }
            if arguments["quantity"].as_u64() > Some(greatest) {
                return failure("Too many");
            }
            *began = Some(Instant::now());
            Act::After(WRITING, Box::new(text("added")))
        };
        let quantity = json!({"type": "integer", "minimum": 1, "maximum": 1000});
        Toolbox::default()
            .tool("add_stock", json!({"quantity": quantity}), add)
            .optional("remark", json!({"type": "string"}))
            .writer()
    })
}

/// Sends two calls at once, and gives the rules that they are found to break.
async fn rules_broken(greatest: u64, both: [Value; 2]) -> Vec<String> {
    let unawaited =
        |(id, arguments)| json!({"send": call_with(id, "add_stock", arguments), "wait": false});
    let steps = (1..).zip(both).map(unawaited);
    let report = replay(&stock(greatest), &session(steps)).await;
    assert_eq!(report.incomplete, None);
    report.findings.into_iter().map(|it| it.rule).collect()
}

#[tokio::test(start_paused = true)]
async fn a_call_that_was_turned_away_for_overlapping_another_blames_no_value() {
    for both in [
        [json!({"quantity": 999}), json!({"quantity": 1000})],
        [json!({"quantity": 5, "remark": "a"}), json!({"quantity": 5})],
    ] {
        assert_eq!(rules_broken(1000, both).await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_that_is_refused_alone_too_is_blamed() {
    let both = [json!({"quantity": 1000}), json!({"quantity": 999})];
    assert_eq!(rules_broken(999, both).await, ["tools.valid-refused"]);
}
