//! Commands that drivers and grids have beyond the WebDriver standard.

use std::io::{Cursor, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use fantoccini::{Client, wd::WebDriverCompatibleCommand};
use hyper::Method;
use serde_json::{Value, json};
use url::Url;

use super::{
    Kind,
    page::{Setback, text_of},
};
use crate::{proxy::Traffic, recording::Step};

/// Low, for a picture of some 20 KB.
const JPEG_QUALITY: u8 = 25;

#[derive(Debug)]
pub struct Extension {
    /// Below the session's URL.
    pub path: &'static str,
    /// Without one, it is a GET.
    pub body: Option<Value>,
}

impl WebDriverCompatibleCommand for Extension {
    fn endpoint(&self, base: &Url, session: Option<&str>) -> Result<Url, url::ParseError> {
        base.join(&format!("session/{}/{}", session.unwrap_or_default(), self.path))
    }

    fn method_and_body(&self, _: &Url) -> (Method, Option<String>) {
        (if self.body.is_some() { Method::POST } else { Method::GET }, self.body.as_ref().map(Value::to_string))
    }
}

/// A small picture of the page: a JPEG, or from Firefox a PNG.
pub struct Picture(pub Kind);

impl Picture {
    /// Only a step that sent requests becomes an action.
    pub fn is_due(step: &Step, traffic: &Traffic) -> bool {
        step.screenshot.is_none() && traffic.since(0).last().is_some_and(|latest| latest.started >= step.started)
    }

    pub fn command(&self) -> Extension {
        let body =
            Some(json!({"cmd": "Page.captureScreenshot", "params": {"format": "jpeg", "quality": JPEG_QUALITY}}));
        match self.0 {
            Kind::Chrome => Extension { path: "goog/cdp/execute", body },
            Kind::Edge => Extension { path: "ms/cdp/execute", body },
            Kind::Firefox => Extension { path: "screenshot", body: None },
        }
    }

    pub fn decode(answer: &Value) -> Option<Bytes> {
        BASE64_STANDARD.decode(answer.get("data").unwrap_or(answer).as_str()?).ok().map(Bytes::from)
    }
}

/// Copies a file to the machine of a grid's browser, and returns its path there.
pub async fn send_file(client: &Client, name: &str, content: &[u8]) -> Result<String, Setback> {
    let zipped = || {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file(name, zip::write::SimpleFileOptions::default())?;
        archive.write_all(content)?;
        archive.finish()
    };
    let archive = zipped().map_err(|cause| Setback::Input(format!("cannot upload {name}: {cause}")))?;
    let body = Some(json!({ "file": BASE64_STANDARD.encode(archive.into_inner()) }));
    // Selenium 3 and chromedriver have only the older command.
    let place = match client.issue_cmd(Extension { path: "se/file", body: body.clone() }).await {
        Ok(place) => place,
        Err(_) => client.issue_cmd(Extension { path: "file", body }).await?,
    };
    Ok(text_of(&place))
}
