//! Firewalls refuse a request that has no `User-Agent`.

use super::harness::*;
use super::stub::{Stub, serve};
use serde_json::json;

#[tokio::test]
async fn every_request_names_us_or_whatever_the_user_gave() {
    let own = concat!("mcp-lockstep/", env!("CARGO_PKG_VERSION"));
    for given in [None, Some("acme-ci/2")] {
        let stub = Stub::start(serve);
        let mut settings = at(&stub.url);
        settings.credentials.headers.extend(given.map(|it| ("User-Agent".into(), it.into())));
        let steps = [
            json!({"send": ping(2), "token": "none"}),
            json!({"send": ping(3), "token": "wrong"}),
            json!({"http": "GET"}),
            json!({"http": "GET", "url": "{origin}/.well-known/oauth-protected-resource"}),
        ];
        run(&settings, &session(steps)).await;
        let asked = stub.asked();
        assert!(asked.len() >= 7 && asked.iter().any(|it| it.method == "DELETE"), "{asked:?}");
        for request in asked {
            assert_eq!(request.header("user-agent"), given.or(Some(own)), "{request:?}");
        }
    }
}

#[tokio::test]
async fn a_step_can_leave_it_out() {
    let stub = Stub::start(serve);
    let step = json!({"send": ping(2), "headers": {"user-agent": null}});
    run(&at(&stub.url), &session([step])).await;
    assert_eq!(stub.asked().iter().find(|it| it.is("ping")).unwrap().header("user-agent"), None);
}
