//! Authorization on servers that the specimen cannot play. Its own faults are tested with the rest.

use crate::support::{HttpSpecimen, Run, Sandbox, run_guide};
use crate::transports::stub::{Asked, Stub, respond, serve};
use serde_json::{Value, json};
use std::io::{self, Write};

const TOKEN: &str = "open-sesame";
const METADATA: &str = "/metadata";
const ISSUER_METADATA: &str = "/.well-known/oauth-authorization-server";

/// The run, and the `auth.*` findings as rule and summary.
fn check(url: &str, flags: &[&str]) -> (Run, Vec<String>) {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&[&["check", "--http", url], flags].concat());
    let findings = sandbox.report().findings.into_iter();
    let about_auth = findings.filter(|finding| finding.rule.starts_with("auth."));
    (run, about_auth.map(|it| format!("{}: {}", it.rule, it.summary)).collect())
}

fn origin(asked: &Asked) -> String {
    format!("http://{}", asked.header("host").unwrap())
}

fn publish(out: &mut dyn Write, document: Value) -> io::Result<()> {
    let headers = "content-type: application/json\r\naccess-control-allow-origin: *\r\n";
    respond(out, 200, headers, &document.to_string())
}

/// An OAuth resource server that accepts these tokens.
fn resource_server(issuer: &str, accepted: &'static [&str]) -> Stub {
    let issuer = issuer.to_owned();
    Stub::start(move |asked: &Asked, out: &mut dyn Write| {
        let origin = origin(asked);
        let token = asked.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
        if asked.path == METADATA {
            publish(
                out,
                json!({"resource": format!("{origin}/mcp"), "authorization_servers": [issuer]}),
            )
        } else if token.is_some_and(|token| accepted.contains(&token)) {
            serve(asked, out)
        } else {
            let challenge =
                format!("www-authenticate: Bearer resource_metadata=\"{origin}{METADATA}\"\r\n");
            respond(out, 401, &challenge, "")
        }
    })
}

/// An authorization server whose metadata has `suffix` after its own origin, and that origin.
fn issuer(suffix: &'static str) -> (Stub, String) {
    let stub = Stub::start(move |asked: &Asked, out: &mut dyn Write| match asked.path.as_str() {
        ISSUER_METADATA => publish(out, json!({"issuer": origin(asked) + suffix})),
        _ => respond(out, 404, "", ""),
    });
    let origin = stub.url.trim_end_matches("/mcp").to_owned();
    (stub, origin)
}

#[test]
fn a_sound_server_without_a_token_has_no_findings_and_does_not_pass() {
    for style in [&[][..], &["--style", "well-known-alone"]] {
        let server = HttpSpecimen::start(&[&["--require-token", TOKEN], style].concat());
        let (run, found) = check(&server.url, &["--strict"]);
        assert_eq!(found, [""; 0]);
        run.exits(3).says("--token");
    }
}

#[test]
fn another_origin_is_contacted_only_when_allowed_and_never_gets_the_token() {
    let (login, origin) = issuer("/");
    let server = resource_server(&origin, &[]);
    let (run, found) = check(&server.url, &[]);
    assert_eq!((found.len(), login.asked().len()), (0, 0));
    run.says("--allow-origin");

    let (run, found) =
        check(&server.url, &["--allow-origin", &origin, "--token", TOKEN, "--strict"]);
    let expected = format!("auth.issuer: the issuer in the metadata of {origin} is \"{origin}/\"");
    assert_eq!(found, [expected]);
    assert!(login.asked().iter().all(|asked| asked.header("authorization").is_none()));
    run.exits(1);
}

#[test]
fn what_binds_only_the_issuer_or_nobody_does_not_fail_the_gate() {
    for fault in ["auth.issuer", "auth.issuer:missing", "auth.bearer-methods"] {
        let server = HttpSpecimen::start(&["--require-token", TOKEN, "--fault", fault]);
        let (run, found) = check(&server.url, &[]);
        assert_eq!(found.len(), 1, "{fault}: {found:?}");
        run.exits(3).says("--token");
    }
}

#[test]
fn an_issuer_needs_https_unless_it_is_on_loopback() {
    let server = resource_server("http://login.invalid", &[]);
    let (_, found) = check(&server.url, &[]);
    assert_eq!(found, ["auth.issuer: the issuer http://login.invalid does not use HTTPS"]);
    let server = resource_server("http://login:8080", &[]);
    assert_eq!(check(&server.url, &[]).1, [""; 0]);
}

#[test]
fn an_issuer_that_turns_us_away_is_not_held_against_the_server() {
    for (status, findings) in [(403, 0), (500, 0), (404, 1)] {
        let login = Stub::start(move |_: &Asked, out: &mut dyn Write| respond(out, status, "", ""));
        let origin = login.url.trim_end_matches("/mcp");
        let server = resource_server(origin, &[]);
        assert_eq!(check(&server.url, &["--allow-origin", origin]).1.len(), findings, "{status}");
    }
}

#[test]
fn a_local_server_may_name_its_public_address_as_the_resource() {
    for (resource, findings) in [("https://mcp.invalid/mcp", 0), ("https://mcp.invalid/other", 1)] {
        let server = Stub::start(move |asked: &Asked, out: &mut dyn Write| {
            if asked.path.starts_with("/.well-known/oauth-protected-resource") {
                let issuers = ["https://login.invalid"];
                publish(out, json!({"resource": resource, "authorization_servers": issuers}))
            } else {
                respond(out, 401, "www-authenticate: Bearer\r\n", "")
            }
        });
        assert_eq!(check(&server.url, &[]).1.len(), findings, "{resource}");
    }
}

#[test]
fn a_sites_own_login_does_not_make_a_key_an_oauth_token() {
    let server = Stub::start(|asked: &Asked, out: &mut dyn Write| match asked.path.as_str() {
        ISSUER_METADATA => publish(out, json!({"issuer": origin(asked)})),
        "/mcp" if asked.header("x-api-key") == Some(TOKEN) => serve(asked, out),
        _ => respond(out, 401, "www-authenticate: ApiKey\r\n", ""),
    });
    let (_, found) = check(&server.url, &["--header", &format!("X-API-Key: {TOKEN}")]);
    assert_eq!(
        found,
        ["auth.plain: the server demands credentials, but offers no OAuth flow for them"]
    );
}

#[test]
fn an_accepted_expired_or_foreign_token_is_found_and_never_shown() {
    let (_login, origin) = issuer("");
    let tokens = ["--expired-token", "stale-secret", "--foreign-token", "alien-secret"];
    for (accepted, named) in [
        (&["stale-secret"], "an expired token"),
        (&["alien-secret"], "a token for another audience"),
    ] {
        let server = resource_server(&origin, accepted);
        let (run, found) = check(&server.url, &tokens);
        assert_eq!(found, [format!("auth.invalid-token: a request with {named} got status 200")]);
        assert!(!run.exits(1).output().contains("-secret"));
    }
}

#[test]
fn a_plain_key_gets_at_most_a_should() {
    let server = Stub::start(|asked: &Asked, out: &mut dyn Write| match asked.path.as_str() {
        "/mcp" => respond(out, 403, "", ""),
        _ => publish(out, json!({"message": "welcome"})),
    });
    let (run, found) = check(&server.url, &[]);
    assert!(!found.is_empty());
    assert!(found.iter().all(|it| it.starts_with("auth.plain:")), "{found:?}");
    run.exits(3);
}

#[test]
fn oauth_in_the_manner_of_2025_03_26_needs_no_resource_metadata() {
    let server = Stub::start(|asked: &Asked, out: &mut dyn Write| match asked.path.as_str() {
        ISSUER_METADATA => publish(out, json!({"issuer": origin(asked)})),
        _ => respond(out, 401, "", ""),
    });
    assert_eq!(check(&server.url, &[]).1, [""; 0]);
}

#[cfg(unix)]
#[test]
fn the_guide_runs() {
    assert!(run_guide("docs/authorization.md").report().passed);
}
