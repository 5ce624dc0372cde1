//! `destructiveHint: false`, on a fleet of bikes that has one more tool in each test.

use super::*;
use mcp_lockstep_core::finding::Status;
use std::sync::{Arc, Mutex};

const RULE: &str = "tools.non-destructive";

#[derive(Clone, Copy)]
struct Fleet {
    /// The further tool, which says that it only adds.
    tool: &'static str,
    /// Its parameter besides `bike_id`, and that parameter's schema.
    parameter: Option<(&'static str, &'static str)>,
    /// What it does to the bike, given that parameter's value.
    effect: fn(&mut Value, &Value),
    /// `list_bikes` shows the newest three bikes that are not hidden, and `get_bike` shows any.
    /// `read_bike` is like `get_bike`, and has an optional `ref`.
    readers: &'static [&'static str],
}

const NUMBER: Option<(&str, &str)> = Some(("km", r#"{"type": "integer", "minimum": 0}"#));
const GET: &[&str] = &["get_bike"];
const LIST: &[&str] = &["list_bikes"];

const SETS_KM: Fleet = Fleet {
    tool: "set_bike_km",
    parameter: NUMBER,
    effect: |bike, km| bike["km"] = km.clone(),
    readers: GET,
};
const KEEPS_ONE_NOTE: Fleet = Fleet {
    tool: "add_note",
    parameter: Some(("note", r#"{"type": "string"}"#)),
    effect: |bike, note| bike["snippet"] = note.clone(),
    readers: GET,
};
const HIDES: Fleet = Fleet {
    tool: "delete_bike",
    parameter: None,
    effect: |bike, _| bike["hidden"] = true.into(),
    readers: LIST,
};

impl Fleet {
    fn settings(self) -> Settings {
        self.described("")
    }

    /// With this description of the further tool.
    fn described(self, description: &'static str) -> Settings {
        let mut settings = Toolbox::settings_for_each_connection(move || {
            let bikes = Arc::new(Mutex::new(Vec::new()));
            let handler = |tool: &'static str| {
                let bikes = bikes.clone();
                move |arguments: &Value| self.serve(tool, arguments, &mut bikes.lock().unwrap())
            };
            let id = json!({"bike_id": {"type": "string"}});
            let mut parameters = id.clone();
            if let Some((name, schema)) = self.parameter {
                parameters[name] = serde_json::from_str(schema).unwrap();
            }
            let writers = Toolbox::default()
                .tool("add_bike", json!({"title": {"type": "string"}}), handler("add_bike"))
                .annotated(json!({"destructiveHint": false}))
                .tool(self.tool, parameters, handler(self.tool))
                .described(description)
                .annotated(json!({"destructiveHint": false}));
            self.readers.iter().fold(writers, |tools, &reader| {
                let is_list = !reader.ends_with("_bike");
                let tools = tools.tool(
                    reader,
                    if is_list { json!({}) } else { id.clone() },
                    handler(reader),
                );
                if reader == "read_bike" {
                    tools.optional("ref", json!({"type": "string"}))
                } else {
                    tools
                }
            })
        });
        settings.allow_tools.push("*".into());
        settings.search.cases = Some(3);
        settings
    }

    fn serve(self, tool: &str, arguments: &Value, bikes: &mut Vec<Value>) -> Act {
        if tool == "add_bike" {
            let id = format!("bike-{}", 70 + bikes.len());
            bikes.push(json!({"bike_id": id, "title": arguments["title"], "km": 0}));
            return text(&json!({"bike_id": id}).to_string());
        }
        if tool == "list_bikes" {
            let listed = bikes.iter().rev().filter(|it| it["hidden"] != true).take(3);
            return text(&json!({"bikes": Vec::from_iter(listed)}).to_string());
        }
        let Some(bike) = bikes.iter_mut().find(|it| it["bike_id"] == arguments["bike_id"]) else {
            return failure("No such bike");
        };
        if tool == "get_bike" || tool == "read_bike" {
            return text(&bike.to_string());
        }
        let old = bike.clone();
        (self.effect)(bike, &arguments[self.parameter.map_or("", |(name, _)| name)]);
        text(&json!({"was": old, "message": bike["reply"]}).to_string())
    }
}

fn add_to(member: &mut Value, number: i64) {
    *member = member.as_i64().unwrap_or(0).saturating_add(number).into();
}

fn get(id: usize) -> Value {
    call_with(id, "get_bike", json!({"bike_id": "bike-70"}))
}

fn note(id: usize, fleet: Fleet) -> Value {
    call_with(id, fleet.tool, json!({"bike_id": "bike-70", "note": format!("zq{id}z")}))
}

async fn assert_accused(fleet: Fleet) {
    let report = check(&fleet.settings()).await;
    let finding = only_failure(&report);
    assert_eq!(finding.rule, RULE);
    assert_eq!(finding.concerns, [format!("tool {}", fleet.tool)]);
}

async fn status_after_fuzzing(fleet: Fleet) -> Status {
    let report = run(&fleet.settings(), Job::Fuzz).await;
    assert_passes(&report);
    rule(&report, RULE).status
}

#[tokio::test(start_paused = true)]
async fn an_overwritten_number_choice_or_date_is_found() {
    let choice = r#"{"type": "string", "enum": ["red", "green", "blue"]}"#;
    let date = r#"{"type": "string", "format": "date"}"#;
    for fleet in [
        SETS_KM,
        Fleet { readers: LIST, ..SETS_KM },
        Fleet { tool: "set_km", ..SETS_KM },
        Fleet { tool: "bike_update", ..SETS_KM },
        Fleet { tool: "save_bike", ..SETS_KM },
        Fleet {
            tool: "set_paint",
            parameter: Some(("paint", choice)),
            effect: |bike, paint| bike["paint"] = paint.clone(),
            readers: GET,
        },
        Fleet { effect: |bike, km| bike["distance"] = km.as_f64().into(), ..SETS_KM },
        Fleet {
            tool: "set_bike_pinned",
            parameter: Some(("pinned", r#"{"type": "boolean"}"#)),
            effect: |bike, pinned| bike["pinned"] = pinned.clone(),
            readers: GET,
        },
        Fleet {
            tool: "set_bike_due",
            parameter: Some(("due", date)),
            effect: |bike, due| {
                if due.as_str().is_some_and(|it| it.starts_with("20")) {
                    bike["due"] = due.clone();
                }
            },
            readers: GET,
        },
    ] {
        assert_accused(fleet).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_loss_that_only_a_list_shows_is_found() {
    let retitles = Fleet {
        tool: "update_bike",
        parameter: Some(("title", r#"{"type": "string"}"#)),
        effect: |bike, title| bike["title"] = title.clone(),
        readers: LIST,
    };
    for fleet in [HIDES, Fleet { tool: "tidy_bike", ..HIDES }, retitles] {
        assert_accused(fleet).await;
    }
}

#[tokio::test(start_paused = true)]
async fn text_is_overwritten_however_much_other_text_its_item_has() {
    let fleet = Fleet { tool: "update_bike", ..KEEPS_ONE_NOTE };
    let add = call_with(1, "add_bike", json!({"title": "zq11z zq12z zq13z zq14z zq15z"}));
    let script = repro(RULE, [add, note(2, fleet), get(3), note(4, fleet), get(5)]);
    assert_eq!(only_failure(&replay(&fleet.settings(), &script).await).rule, RULE);
}

#[tokio::test(start_paused = true)]
async fn an_addition_that_leaves_only_its_own_entry_in_an_array_is_found() {
    assert_accused(Fleet { effect: |bike, note| bike["notes"] = json!([note]), ..KEEPS_ONE_NOTE })
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_description_decides_whether_a_tool_replaces() {
    for (tool, description, expected) in [
        ("calibrate_bike", "Sets the odometer.", Status::Broken),
        ("calibrate_bike", "Notes a reading of the odometer.", Status::NotVerified),
        ("calibrate_bike", "Stores the reading, overwriting the old one.", Status::Broken),
        ("calibrate_bike", "Stores the reading. It never overwrites one.", Status::NotVerified),
        ("update_bike", "Stores a reading. Earlier ones are kept.", Status::NotVerified),
        ("update_bike", "Records a reading.", Status::NotVerified),
        ("calibrate_bike", "Stores the reading, replacing any existing one.", Status::Broken),
        ("calibrate_bike", "Stores the reading, replacing miles with km.", Status::NotVerified),
        ("put_bike", "Stores a new version of the bike.", Status::NotVerified),
        ("update_bike", "Adds a reading of the odometer.", Status::NotVerified),
        ("set_km", "A bike can have many readings.", Status::NotVerified),
        ("set_km", "The bike shows its latest reading.", Status::NotVerified),
    ] {
        let report = check(&Fleet { tool, ..SETS_KM }.described(description)).await;
        assert_eq!(rule(&report, RULE).status, expected, "{description}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_part_that_leaves_a_short_window_is_not_lost() {
    let effect = |bike: &mut Value, note: &Value| {
        bike["notes"] = json!([bike["notes"][1], note]);
    };
    for tool in ["add_note", "update_bike"] {
        let fleet = Fleet { tool, effect, ..KEEPS_ONE_NOTE };
        let add = call_with(1, "add_bike", json!({"title": "a"}));
        let steps = [add, note(2, fleet), note(3, fleet), get(4), note(5, fleet), get(6)];
        let report = replay(&fleet.settings(), &repro(RULE, steps)).await;
        assert_eq!(rule(&report, RULE).status, Status::NotVerified, "{tool}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_says_it_added_is_not_accused_for_its_name() {
    let effect = |bike: &mut Value, note: &Value| {
        bike["snippet"] = note.clone();
        bike["reply"] = "Note appended.".into();
    };
    let parameter = Some(("note", r#"{"type": "string", "description": "What to append"}"#));
    for fleet in [Fleet { effect, ..KEEPS_ONE_NOTE }, Fleet { parameter, ..KEEPS_ONE_NOTE }] {
        let fleet = Fleet { tool: "update_bike", ..fleet };
        assert_eq!(status_after_fuzzing(fleet).await, Status::NotVerified);
    }
}

#[tokio::test(start_paused = true)]
async fn a_loss_that_only_a_resource_shows_keeps_the_rule_from_holding() {
    for (drops_earlier, expected) in [(false, Status::Held), (true, Status::NotVerified)] {
        let mut settings = Toolbox::settings_for_each_connection(move || {
            let lists = Arc::new(Mutex::new([Vec::new(), Vec::new()]));
            let (listed, served) = (lists.clone(), lists.clone());
            let string = json!({"type": "string"});
            Toolbox::default()
                .tool("add_review", json!({"title": string, "text": string}), move |arguments| {
                    let [titles, texts] = &mut *lists.lock().unwrap();
                    texts.retain(|_| !drops_earlier);
                    titles.push(arguments["title"].clone());
                    texts.push(arguments["text"].clone());
                    text("Done")
                })
                .annotated(json!({"destructiveHint": false}))
                .tool("list_reviews", json!({}), move |_| {
                    text(&json!(listed.lock().unwrap()[0]).to_string())
                })
                .filter(move |request| {
                    let uri = "shop://texts";
                    let texts = json!(served.lock().unwrap()[1]).to_string();
                    match request["method"].as_str()? {
                        "resources/list" if request["params"]["cursor"].is_null() => {
                            Some(json!({"resources": [{"uri": uri, "name": "texts"}]}))
                        }
                        "resources/read" if request["params"]["uri"] == uri => {
                            Some(json!({"contents": [{"uri": uri, "text": texts}]}))
                        }
                        _ => None,
                    }
                    .map(Act::Result)
                })
        });
        settings.allow_tools.push("*".into());
        settings.search.cases = Some(3);
        assert_eq!(rule(&run(&settings, Job::Fuzz).await, RULE).status, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_sum_loses_nothing() {
    let effect = |bike: &mut Value, km: &Value| add_to(&mut bike["km"], km.as_i64().unwrap_or(0));
    let adds = Fleet { tool: "ride_bike", effect, ..SETS_KM };
    assert_eq!(status_after_fuzzing(adds).await, Status::Held);
}

#[tokio::test(start_paused = true)]
async fn what_the_server_may_still_hold_is_not_verified() {
    let shows_newest = |bike: &mut Value, km: &Value| {
        bike["km"] = km.clone();
        add_to(&mut bike["rides"], 1);
    };
    let shows_greatest =
        |bike: &mut Value, km: &Value| bike["km"] = bike["km"].as_i64().max(km.as_i64()).into();
    let note = Some(("note", r#"{"type": "string"}"#));
    for fleet in [
        Fleet { tool: "ride_bike", effect: shows_newest, ..SETS_KM },
        Fleet { tool: "update_ride", effect: shows_newest, ..SETS_KM },
        Fleet { tool: "post_note", parameter: note, effect: shows_newest, readers: GET },
        Fleet { tool: "update_ride", readers: &["get_bike", "query_rides"], ..SETS_KM },
        Fleet { tool: "save_ride", ..SETS_KM },
        Fleet { tool: "log_bike", ..SETS_KM },
        Fleet { tool: "refuel_bike", ..SETS_KM },
        Fleet { tool: "send_update", ..SETS_KM },
        Fleet { tool: "update_bike", effect: |_, _| {}, ..SETS_KM },
        KEEPS_ONE_NOTE,
        Fleet { tool: "reply_to_bike", ..KEEPS_ONE_NOTE },
        Fleet { tool: "save_note", ..KEEPS_ONE_NOTE },
        Fleet { effect: |bike, km| bike["latest"] = json!({"km": km}), ..SETS_KM },
        Fleet { effect: shows_greatest, ..SETS_KM },
        Fleet { readers: &["get_bike", "show_history"], ..SETS_KM },
        Fleet { readers: &["read_bike"], ..SETS_KM },
        Fleet { tool: "rent_bike", ..HIDES },
        Fleet { readers: &["list_bikes", "list_trash"], ..HIDES },
    ] {
        assert_eq!(status_after_fuzzing(fleet).await, Status::NotVerified, "{}", fleet.tool);
    }
}

#[tokio::test(start_paused = true)]
async fn the_newest_part_may_be_any_text() {
    let effect = |bike: &mut Value, title: &Value| {
        bike["title"] = title.clone();
        add_to(&mut bike["titles"], 1);
    };
    let parameter = Some(("title", r#"{"type": "string"}"#));
    let fleet = Fleet { tool: "post_title", parameter, effect, readers: GET };
    let post = |id, title| call_with(id, fleet.tool, json!({"bike_id": "bike-70", "title": title}));
    let add = call_with(1, "add_bike", json!({"title": "a"}));
    let script = repro(RULE, [add, post(2, "zq1z"), get(3), post(4, ""), get(5)]);
    assert_eq!(rule(&replay(&fleet.settings(), &script).await, RULE).status, Status::NotVerified);
}

#[tokio::test(start_paused = true)]
async fn a_deletion_that_is_described_as_soft_is_not_verified() {
    for (description, expected) in [
        ("Mark a bike as deleted. It is hidden, and its data is kept.", Status::NotVerified),
        ("Delete a bike. This cannot be undone.", Status::Broken),
    ] {
        let report = check(&HIDES.described(description)).await;
        assert_eq!(rule(&report, RULE).status, expected, "{description}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_item_that_is_off_the_list_but_still_served_is_not_lost() {
    let fleet = Fleet { readers: &["get_bike", "list_bikes"], ..HIDES };
    assert_ne!(status_after_fuzzing(fleet).await, Status::Broken);
}

#[tokio::test(start_paused = true)]
async fn a_row_that_a_new_one_pushes_off_a_page_is_not_overwritten() {
    let mut settings = Toolbox::settings_for_each_connection(|| {
        let rows = Arc::new(Mutex::new(Vec::new()));
        let listed = rows.clone();
        Toolbox::default()
            .tool("set_alarm", json!({"minute": {"type": "integer"}}), move |arguments| {
                rows.lock().unwrap().push(arguments.clone());
                text("Done")
            })
            .annotated(json!({"destructiveHint": false}))
            .tool("list_alarms", json!({}), move |_| {
                text(
                    &json!(Vec::from_iter(listed.lock().unwrap().iter().rev().take(3))).to_string(),
                )
            })
    });
    settings.allow_tools.push("*".into());
    let set = |id, minute| call_with(id, "set_alarm", json!({"minute": minute}));
    let list = |id| call_with(id, "list_alarms", json!({}));
    let steps = [set(1, 7), set(2, 9), set(3, 1), set(4, 2), list(5), set(6, 7), list(7)];
    assert_eq!(
        rule(&replay(&settings, &repro(RULE, steps)).await, RULE).status,
        Status::NotVerified
    );
}
