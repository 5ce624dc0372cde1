//! Annotations, on a shop that keeps a record of the calls that it has had.

use super::*;
use mcp_lockstep_core::finding::Status;
use mcp_lockstep_core::tools::call::plain;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct State {
    /// The title and the stock of each product.
    products: BTreeMap<String, (Value, i64)>,
    reads: BTreeMap<String, u64>,
    lines: Vec<String>,
}

#[derive(Clone, Copy)]
struct Shop {
    /// The name and the description of one more reading tool.
    report: (&'static str, &'static str),
    shows: fn(&State) -> Value,
    /// `put_stock` says that it is idempotent, but adds to the stock.
    adds_stock: bool,
}

const LINES: Shop =
    Shop { report: ("get_audit_log", ""), shows: |state| json!(state.lines), adds_stock: false };

impl Shop {
    /// `amount` is the schema of that parameter of `put_stock`.
    fn settings(self, amount: Value) -> Settings {
        let mut settings = Toolbox::settings_for_each_connection(move || {
            let state = Arc::new(Mutex::new(State::default()));
            let handler = |tool: &'static str| {
                let state = state.clone();
                move |arguments: &Value| self.serve(tool, arguments, &mut state.lock().unwrap())
            };
            let string = json!({"type": "string"});
            let stock = json!({"product_id": string, "amount": amount});
            Toolbox::default()
                .tool("add_product", json!({"title": string}), handler("add_product"))
                .writer()
                .tool("get_product", json!({"product_id": string}), handler("get_product"))
                .tool("put_stock", stock, handler("put_stock"))
                .annotated(json!({"idempotentHint": true}))
                .tool(self.report.0, json!({}), handler("report"))
                .described(self.report.1)
        });
        settings.allow_tools.push("*".into());
        settings
    }

    fn serve(self, tool: &str, arguments: &Value, state: &mut State) -> Act {
        if tool == "report" {
            return text(&plain(&(self.shows)(state)));
        }
        if tool == "add_product" {
            let id = format!("p{}", 70 + state.products.len());
            state.products.insert(id.clone(), (arguments["title"].clone(), 0));
            return text(&json!({"product_id": id}).to_string());
        }
        let id = arguments["product_id"].as_str().unwrap_or_default();
        let Some((title, stock)) = state.products.get_mut(id) else {
            return failure("No such product");
        };
        if tool == "get_product" {
            *state.reads.entry(id.to_owned()).or_default() += 1;
            state.lines.push(format!("Opened {title}"));
            return text(&json!({"title": title, "stock": stock}).to_string());
        }
        state.lines.push(format!("Stocked {title}"));
        let amount = arguments["amount"].as_i64().unwrap_or(0);
        *stock = amount.saturating_add(if self.adds_stock { *stock } else { 0 });
        text("Done")
    }

    async fn check(self) -> Report {
        check(&self.settings(json!({"type": "integer"}))).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_counter_that_the_first_read_creates_is_no_state() {
    let as_rows = |state: &State| {
        let row = |(id, count)| json!({"title": state.products[id].0, "id": id, "count": count});
        state.reads.iter().map(row).collect()
    };
    for shows in [|state: &State| json!(state.reads), as_rows] {
        let report = Shop { report: ("get_overview", ""), shows, ..LINES }.check().await;
        assert_passes(&report);
        assert_eq!(rule(&report, "tools.read-only").status, Status::NotVerified);
    }
}

#[tokio::test(start_paused = true)]
async fn a_log_that_names_no_tool_is_no_state() {
    let in_a_member = |state: &State| json!({"activity": state.lines});
    let in_prose = |state: &State| json!(format!("Recent activity:\n{}", state.lines.join("\n")));
    for shop in [
        LINES,
        Shop { report: ("get_overview", ""), shows: in_prose, ..LINES },
        Shop { report: ("get_overview", "Shows the log of requests."), ..LINES },
        Shop { report: ("get_overview", ""), shows: in_a_member, ..LINES },
    ] {
        let report = shop.check().await;
        assert_passes(&report);
        for id in ["tools.read-only", "tools.idempotent"] {
            assert_eq!(rule(&report, id).status, Status::NotVerified, "{id} {:?}", shop.report);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_row_that_each_read_adds_to_a_store_is_a_change_of_state() {
    let shows = |state: &State| {
        json!(vec![json!({"count": 1}); state.reads.values().sum::<u64>() as usize])
    };
    let report = Shop { report: ("list_orders", ""), shows, ..LINES }.check().await;
    assert_eq!(only_failure(&report).rule, "tools.read-only");
}

#[tokio::test(start_paused = true)]
async fn an_amount_that_is_added_twice_is_no_counter() {
    for amount in [
        json!({"type": "integer"}),
        json!({"type": "integer", "minimum": 5}),
        json!({"type": "integer", "minimum": 1, "maximum": 3}),
    ] {
        let report = check(&Shop { adds_stock: true, ..LINES }.settings(amount)).await;
        let finding = only_failure(&report);
        assert_eq!(finding.rule, "tools.idempotent");
        assert_eq!(finding.concerns, ["tool put_stock"]);
    }
}

#[tokio::test(start_paused = true)]
async fn text_of_a_failed_call_in_what_may_be_a_log_is_not_verified() {
    const RULE: &str = "tools.failed-took-effect";
    for (reader, shown, expected) in [
        ("list_notes", "zq1z", Status::Broken),
        ("list_recent_notes", "zq1z", Status::NotVerified),
        ("list_errors", "zq1z", Status::NotVerified),
        ("list_recent_notes", "nothing", Status::Held),
    ] {
        let settings = Toolbox::default()
            .tool("add_note", json!({"text": {"type": "string"}}), |_| failure("No room"))
            .writer()
            .tool("get_version", json!({}), |_| text("1"))
            .tool(reader, json!({}), move |_| text(shown))
            .settings();
        let add = call_with(1, "add_note", json!({"text": "zq1z"}));
        let report =
            replay(&settings, &repro(RULE, [add, call(2, "get_version"), call(3, reader)])).await;
        assert_eq!(rule(&report, RULE).status, expected, "{reader} shows {shown}");
    }
}
