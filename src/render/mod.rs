//! From the session to scripts. A target is a folder of Tera templates, and an escaper for its language.

mod filters;
mod jmeter;
mod templates;
mod view;

use std::collections::BTreeMap;

pub use self::templates::Templates;
use crate::{Result, config::Config, session::Session};

pub const DEFAULT_TARGET: &str = "jmeter";

#[derive(Debug, Default)]
pub struct Rendered {
    /// By path below the output folder.
    pub files: BTreeMap<String, Vec<u8>>,
}

pub fn render(session: &Session, config: &Config, templates: &Templates, targets: &[String]) -> Result<Rendered> {
    let context = view::context(session, config);
    let mut rendered = Rendered::default();
    for target in targets {
        for (path, text) in templates.load(target)?.render_files(&context)? {
            rendered.files.insert(format!("{target}/{path}"), text.into_bytes());
        }
    }
    Ok(rendered)
}
