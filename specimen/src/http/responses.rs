//! Building HTTP responses and reading request headers.

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::header::HeaderValue;
use hyper::http::request::Parts;
use std::convert::Infallible;

pub type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

/// A value that is not visible ASCII reads as empty, which matches nothing.
pub fn header<'a>(head: &'a Parts, name: &str) -> Option<&'a str> {
    let value = head.headers.get(name)?;
    Some(value.to_str().unwrap_or_default())
}

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub fn body(status: StatusCode, media_type: &str, text: String) -> Response {
    let response = empty(status).map(|_| Full::from(text).boxed_unsync());
    with_header(response, "content-type", media_type)
}

pub fn json(status: StatusCode, text: String) -> Response {
    body(status, "application/json", text)
}

pub fn plain(status: StatusCode) -> Response {
    body(status, "text/plain", status.to_string())
}

/// Keeps `owner` alive until the body has ended or the client has left.
pub fn holding(response: Response, owner: impl Send + 'static) -> Response {
    let pass_on = move |frame| {
        let _held = &owner;
        frame
    };
    response.map(|body| body.map_frame(pass_on).boxed_unsync())
}

pub fn with_header(mut response: Response, name: &'static str, value: &str) -> Response {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
    response
}
