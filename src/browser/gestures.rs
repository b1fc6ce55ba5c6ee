//! What a user does to an element.

use std::path::{Path, PathBuf};

use fantoccini::{
    Locator,
    actions::{InputSource, MOUSE_BUTTON_LEFT, MouseActions, PointerAction},
    elements::Element,
};
use serde::Deserialize;

use super::{
    page::{Setback, run_on, xpath_literal},
    variables::Variables,
};
use crate::{
    recording::{Bodies, Entry, EntryKind, EntryPiece, Provider},
    script::{Gesture, Template},
    value::{collapse_spaces, content::LARGEST_BODY},
};

const DESCRIBE: &str = "return {field: element.name || element.id || element.getAttribute('aria-label') || '',
    kind: element.localName === 'input' ? element.type : element.localName,
    empty: element.value === '', masked: /password/.test(element.autocomplete ?? '')}";

/// Keys would go to the parts of these controls in the order of the browser's locale.
const SET_WITHOUT_KEYS: [&str; 7] = ["date", "datetime-local", "month", "week", "time", "color", "range"];

const SET_VALUE: &str =
    "Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value').set.call(element, argument);
    for (const type of ['input', 'change']) element.dispatchEvent(new Event(type, {bubbles: true}))";

const EDIT_CONTENT: &str = "element.innerHTML = argument; element.dispatchEvent(new Event('input', {bubbles: true}))";
const SUBMIT: &str = "HTMLFormElement.prototype.requestSubmit.call(element.form ?? element.closest('form'))";

const GUARD_CLICK: &str = "const key = Symbol.for('loadsmith.click');
    window[key]?.stop.abort();
    const guard = window[key] = {stop: new AbortController(), missed: false};
    const judge = event => {
        if (!event.isTrusted) return;
        if (!guard.missed && event.composedPath().includes(element)) return guard.stop.abort();
        guard.missed = true;
        event.preventDefault();
        event.stopImmediatePropagation();
    };
    for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click'])
        addEventListener(type, judge, {capture: true, signal: guard.stop.signal})";

const END_GUARD: &str =
    "const guard = window[Symbol.for('loadsmith.click')]; guard?.stop.abort(); return guard?.missed";

#[derive(Deserialize)]
struct Control {
    field: String,
    kind: String,
    empty: bool,
    masked: bool,
}

pub struct Hands<'a> {
    pub variables: &'a Variables<'a>,
    pub folders: &'a [PathBuf],
    pub bodies: &'a mut Bodies,
}

impl Hands<'_> {
    pub async fn perform(&mut self, element: &Element, gesture: &Gesture) -> Result<Option<Entry>, Setback> {
        match gesture {
            Gesture::Click => click(element).await?,
            Gesture::DoubleClick => point_at(element, 2).await?,
            Gesture::Hover => point_at(element, 0).await?,
            Gesture::SetChecked(checked) => set_selected(element, *checked).await?,
            Gesture::Submit => drop(run_on(element, SUBMIT, "").await?),
            Gesture::Type(text)
            | Gesture::SendKeys(text)
            | Gesture::EditContent(text)
            | Gesture::Select { option: text, .. } => {
                return self.enter(element, gesture, text).await.map(Some);
            }
        }
        Ok(None)
    }

    async fn enter(&mut self, element: &Element, gesture: &Gesture, template: &Template) -> Result<Entry, Setback> {
        let control: Control = serde_json::from_value(run_on(element, DESCRIBE, "").await?)
            .map_err(|_| Setback::Final("the element takes no input".to_owned()))?;
        let text = self.variables.text(template);
        let kind = if control.kind == "password" || control.masked { EntryKind::Password } else { EntryKind::Text };
        let mut entry = Entry { field: control.field, kind, pieces: self.variables.pieces(template) };
        match gesture {
            Gesture::Select { selected, .. } => {
                set_selected(&option(element, &text).await?, *selected).await?;
                entry.kind = EntryKind::Choice;
                entry.pieces.retain(|piece| piece.from != Provider::Script);
            }
            Gesture::EditContent(_) => drop(run_on(element, EDIT_CONTENT, &text).await?),
            _ if control.kind == "file" => self.upload(element, &text, &mut entry).await?,
            Gesture::Type(_) if SET_WITHOUT_KEYS.contains(&control.kind.as_str()) => {
                drop(run_on(element, SET_VALUE, &text).await?)
            }
            _ => {
                if matches!(gesture, Gesture::Type(_)) && !control.empty {
                    element.clear().await?;
                }
                element.send_keys(&text).await?;
            }
        }
        Ok(entry)
    }

    async fn upload(&mut self, element: &Element, typed: &str, entry: &mut Entry) -> Result<(), Setback> {
        let path = find_upload(typed, self.folders).ok_or_else(|| {
            Setback::Input(format!("there is no file `{typed}` to upload; put it beside the script or the data file"))
        })?;
        let content =
            read_upload(&path).map_err(|cause| Setback::Input(format!("cannot upload {}: {cause}", path.display())))?;
        element.send_keys(&path.to_string_lossy()).await?;
        let from = if let [only] = entry.pieces.as_slice() { only.from.clone() } else { Provider::Script };
        entry.pieces = vec![EntryPiece { text: upload_name(typed).to_owned(), from }];
        entry.kind = EntryKind::File(self.bodies.add(content.into()));
        Ok(())
    }
}

/// The IDE records `C:\fakepath\name`, or a path on another machine.
pub fn upload_name(typed: &str) -> &str {
    typed.rsplit(['/', '\\']).next().unwrap_or(typed)
}

pub fn find_upload(typed: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let mut places =
        [typed, upload_name(typed)].into_iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    places.find(|path| path.is_file()).and_then(|path| std::path::absolute(path).ok())
}

pub fn read_upload(path: &Path) -> std::io::Result<Vec<u8>> {
    if path.metadata()?.len() > LARGEST_BODY as u64 {
        return Err(std::io::Error::other(format!("it is over {} MiB", LARGEST_BODY >> 20)));
    }
    std::fs::read(path)
}

/// The page can move between the driver's aim and its click. Such a click is swallowed, and made again.
async fn click(element: &Element) -> Result<(), Setback> {
    run_on(element, GUARD_CLICK, "").await?;
    element.click().await?;
    // This fails while a dialog is open, which only a click that landed can have caused.
    match element.clone().client().execute(END_GUARD, Vec::new()).await {
        Ok(missed) if missed == true => {
            Err(Setback::Passing("the element keeps moving away from the click".to_owned()))
        }
        _ => Ok(()),
    }
}

async fn set_selected(element: &Element, selected: bool) -> Result<(), Setback> {
    if element.is_selected().await? != selected {
        click(element).await?;
    }
    Ok(())
}

async fn option(select: &Element, wanted: &str) -> Result<Element, Setback> {
    let by_label = |label: &str| {
        let label = collapse_spaces(label.strip_prefix("mostly-equals:").unwrap_or(label));
        format!(".//option[normalize-space(translate(., '\u{a0}', ' ')) = {}]", xpath_literal(&label))
    };
    let xpath = match wanted.split_once('=') {
        Some(("label", label)) => by_label(label),
        Some((attribute @ ("value" | "id"), value)) => format!(".//option[@{attribute} = {}]", xpath_literal(value)),
        Some(("index", index)) => format!("(.//option)[number({})]", xpath_literal(index)),
        _ => by_label(wanted),
    };
    let found = select.find_all(Locator::XPath(&xpath)).await?.into_iter().next();
    found.ok_or_else(|| Setback::Passing(format!("the list has no option `{wanted}`")))
}

async fn point_at(element: &Element, clicks: usize) -> Result<(), Setback> {
    run_on(element, "element.scrollIntoView({block: 'nearest', behavior: 'instant'})", "").await?;
    let arrive = PointerAction::MoveToElement { element: element.clone(), duration: None, x: 0.0, y: 0.0 };
    let mut mouse = MouseActions::new("mouse".to_owned()).then(arrive);
    for _ in 0..clicks {
        mouse = mouse
            .then(PointerAction::Down { button: MOUSE_BUTTON_LEFT })
            .then(PointerAction::Up { button: MOUSE_BUTTON_LEFT });
    }
    Ok(element.clone().client().perform_actions(mouse).await?)
}
