//! From the session to scripts. A target is a folder of Tera templates, and an escaper for its language.

mod filters;
mod jmeter;
mod python;
mod scl;
mod templates;
mod view;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use bytes::Bytes;
use itertools::Itertools;

pub use self::templates::Templates;
use crate::{Result, data::Pool, environment::Environments, session::Session, workload::Workload};

pub const DEFAULT_TARGET: &str = "jmeter";

pub struct Material<'a> {
    pub session: &'a Session,
    pub workload: &'a Workload,
    pub environments: &'a Environments,
    pub pool: &'a Pool,
    pub uploads: &'a BTreeMap<String, Bytes>,
}

#[derive(Debug, Default)]
pub struct Rendered {
    /// By path below the output folder.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The files to run, as opposed to those that support them.
    pub scripts: Vec<String>,
    /// A target, and what it cannot express. Its script fails there.
    pub unsupported: Vec<(String, String)>,
    pub notices: Vec<String>,
}

/// What templates have to tell the tester, collected while they render.
#[derive(Clone, Default)]
struct Remarks(Arc<Mutex<Vec<Remark>>>);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Remark {
    Unsupported(String),
    Notice(String),
}

impl Remarks {
    fn add(&self, remark: Remark) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(remark);
    }

    fn take(&self) -> Vec<Remark> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub fn render(material: &Material, templates: &Templates, targets: &[String]) -> Result<Rendered> {
    let context = view::context(material);
    let mut rendered = Rendered::default();
    for target in targets {
        let remarks = Remarks::default();
        for output in templates.render(target, &context, material, &remarks)? {
            let path = format!("{target}/{}", output.path);
            rendered.scripts.extend(output.is_script.then(|| path.clone()));
            rendered.files.insert(path, output.text.into_bytes());
        }
        for remark in remarks.take().into_iter().unique() {
            match remark {
                Remark::Unsupported(what) => rendered.unsupported.push((target.clone(), what)),
                Remark::Notice(notice) => rendered.notices.push(notice),
            }
        }
    }
    Ok(rendered)
}
