//! What a user does to an element.

use std::path::{Path, PathBuf};

use fantoccini::elements::Element;
use serde::Deserialize;
use serde_json::json;

use super::{
    Kind,
    click::click,
    extensions, mouse,
    page::{Setback, run_on},
    target::{Target, elements_in},
    variables::Variables,
};
use crate::{
    recording::{Bodies, Entry, EntryKind, EntryPiece, Provider},
    script::{Gesture, Mouse, Template},
    value::{collapse_spaces, content::LARGEST_BODY},
};

/// Gives a [`Control`] for `element`. An option is described by its list.
pub const DESCRIBE: &str = "const option = element.localName === 'option' ? element : null;
    const control = option?.closest('select') ?? element;
    return {field: control.getAttribute('name') || control.id || control.getAttribute('aria-label') || '',
    kind: control.localName === 'input' ? control.type : control.localName, option: option ? [option.value, option.text] : [],
    empty: control.value === '', masked: /password/.test(control.autocomplete ?? '')}";

/// A driver is slow to focus a field. In an empty one there is no caret to place.
const FOCUS_IF_EMPTY: &str = "if (element.value === '' && element.matches(':read-write')) element.focus();";

const OPTIONS: &str = "const [list, by, first, source, flags] = arguments;
    const read = option => by === 'label' ? option.text.replace(/\\s+/g, ' ').trim() : by === 'index' ? option.index + first : option[by];
    return [...list.options ?? []].filter(option => new RegExp(source, flags).test(read(option)))";

/// Keys would go to the parts of these controls in the order of the browser's locale.
const SET_WITHOUT_KEYS: [&str; 7] = ["date", "datetime-local", "month", "week", "time", "color", "range"];

const SET_VALUE: &str =
    "Object.getOwnPropertyDescriptor(Object.getPrototypeOf(element), 'value').set.call(element, argument);
    for (const type of ['input', 'change']) element.dispatchEvent(new Event(type, {bubbles: true}))";

const EDIT_CONTENT: &str = "element.innerHTML = argument; element.dispatchEvent(new Event('input', {bubbles: true}))";
const INSERT_TEXT: &str = "if (element.getRootNode().activeElement !== element) element.focus();
    element.ownerDocument.execCommand('insertText', false, argument)";
const SUBMIT: &str = "HTMLFormElement.prototype.requestSubmit.call(element.form ?? element.closest('form'))";

#[derive(Deserialize)]
pub struct Control {
    pub field: String,
    pub kind: String,
    /// Its value and its label, if the element is an option.
    pub option: Vec<String>,
    empty: bool,
    masked: bool,
}

pub struct Hands<'a> {
    pub variables: &'a Variables<'a>,
    pub folders: &'a [PathBuf],
    pub bodies: &'a mut Bodies,
    /// Selenese and WatiN act through script, so that they also reach what is not shown.
    pub reach_hidden: bool,
    /// Whether the browser is on another machine.
    pub are_remote: bool,
    pub kind: Kind,
}

impl Control {
    pub fn entry(self, pieces: Vec<EntryPiece>) -> Entry {
        let kind = match self.kind.as_str() {
            "select" => EntryKind::Choice,
            kind if kind == "password" || self.masked => EntryKind::Password,
            _ => EntryKind::Text,
        };
        Entry { field: self.field, kind, pieces }
    }
}

impl Hands<'_> {
    pub async fn perform(&mut self, element: &Element, gesture: &Gesture) -> Result<Option<Entry>, Setback> {
        match gesture {
            Gesture::Click => self.click(element).await?,
            // A recorded place that now misses the element was only ever meant to hit it.
            &Gesture::Mouse(Mouse::Click, at) if !mouse::hits(element, at).await? => self.click(element).await?,
            &Gesture::Mouse(action, at) => mouse::act(element, action, at).await?,
            Gesture::MouseOut => mouse::leave(element).await?,
            Gesture::DragTo(locator) => {
                let destination = Target::new(locator, self.variables).find(&element.clone().client()).await?;
                mouse::drag(element, &destination, (0, 0)).await?;
            }
            &Gesture::DragBy(x, y) => mouse::drag(element, element, (x, y)).await?,
            Gesture::SetChecked(checked) => self.set_selected(element, *checked).await?,
            Gesture::Submit => drop(run_on(element, SUBMIT, "").await?),
            Gesture::Script(code, argument) => drop(run_on(element, code, &self.variables.text(argument)).await?),
            _ => return self.enter(element, gesture, gesture.text().unwrap_or(&Template::default())).await,
        }
        Ok(None)
    }

    async fn is_reached_by_script(&self, element: &Element) -> Result<bool, Setback> {
        Ok(self.reach_hidden && !element.is_displayed().await?)
    }

    async fn click(&self, element: &Element) -> Result<(), Setback> {
        if self.is_reached_by_script(element).await? {
            run_on(element, "element.click()", "").await?;
            return Ok(());
        }
        click(element, self.kind).await
    }

    async fn set_selected(&self, element: &Element, selected: bool) -> Result<(), Setback> {
        if element.is_selected().await? == selected { Ok(()) } else { self.click(element).await }
    }

    async fn enter(
        &mut self,
        element: &Element,
        gesture: &Gesture,
        template: &Template,
    ) -> Result<Option<Entry>, Setback> {
        let focus = if matches!(gesture, Gesture::Type(_)) { FOCUS_IF_EMPTY } else { "" };
        let described = run_on(element, &format!("{focus}{DESCRIBE}"), "").await?;
        let control: Control =
            serde_json::from_value(described).map_err(|_| Setback::Final("the element takes no input".to_owned()))?;
        let text = self.variables.text(template);
        let (kind, is_empty) = (control.kind.clone(), control.empty);
        let mut entry = control.entry(self.variables.pieces(template));
        match gesture {
            &Gesture::Select { by, ref option, first_index, selected } => {
                let first = if text == "0" { 0 } else { first_index };
                let [source, flags] =
                    option.matching.regex(&if by == "label" { collapse_spaces(&text) } else { text.clone() });
                let (client, arguments) =
                    (element.clone().client(), [json!(element), json!(by), json!(first), json!(source), json!(flags)]);
                let option = elements_in(&client, &client.execute(OPTIONS, arguments.into()).await?).into_iter().next();
                let option = option.ok_or_else(|| Setback::Passing(format!("the list has no option `{by}={text}`")))?;
                if option.is_selected().await? != selected {
                    click(&option, self.kind).await?;
                }
            }
            Gesture::EditContent(_) => drop(run_on(element, EDIT_CONTENT, &text).await?),
            Gesture::SetValue(_) => drop(run_on(element, "element.value = argument", &text).await?),
            _ if kind == "file" => return self.upload(element, &text, entry).await,
            Gesture::Type(_)
                if SET_WITHOUT_KEYS.contains(&kind.as_str()) || self.is_reached_by_script(element).await? =>
            {
                drop(run_on(element, SET_VALUE, &text).await?)
            }
            _ => {
                if matches!(gesture, Gesture::Type(_)) && !is_empty {
                    element.clear().await?;
                }
                type_keys(element, &text).await?;
            }
        }
        if entry.kind == EntryKind::Choice {
            entry.pieces.retain(|piece| piece.from != Provider::Script);
        }
        Ok(Some(entry))
    }

    /// Several files, with commas between them, are sent as recorded and give no entry.
    async fn upload(&mut self, element: &Element, typed: &str, entry: Entry) -> Result<Option<Entry>, Setback> {
        let find = |name: &str| find_upload(name.trim(), self.folders);
        let paths = typed.split([',', '\n']).map(find).collect::<Option<Vec<_>>>().or_else(|| Some(vec![find(typed)?]));
        let paths = paths.ok_or_else(|| {
            Setback::Input(format!("there is no file `{typed}` to upload; put it beside the script or the data file"))
        })?;
        let (mut contents, mut places) = (Vec::new(), Vec::new());
        for path in &paths {
            let content = read_upload(path)
                .map_err(|cause| Setback::Input(format!("cannot upload {}: {cause}", path.display())))?;
            let place = path.to_string_lossy();
            places.push(match self.are_remote {
                true => extensions::send_file(&element.clone().client(), upload_name(&place), &content).await?,
                false => place.into_owned(),
            });
            contents.push(content);
        }
        element.send_keys(&places.join("\n")).await?;
        let Ok([content]) = <[_; 1]>::try_from(contents) else { return Ok(None) };
        let from = if let [only] = entry.pieces.as_slice() { only.from.clone() } else { Provider::Script };
        let pieces = vec![EntryPiece { text: upload_name(typed).to_owned(), from }];
        Ok(Some(Entry { kind: EntryKind::File(self.bodies.add(content.into())), pieces, ..entry }))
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

/// ChromeDriver 150 refuses a text with an emoji, before it presses any key.
async fn type_keys(element: &Element, text: &str) -> Result<(), Setback> {
    match element.send_keys(text).await {
        Err(refusal) if refusal.to_string().contains("in the BMP") => {}
        outcome => return Ok(outcome?),
    }
    let characters: Vec<_> = text.chars().collect();
    for run in characters.chunk_by(|a, b| a.len_utf16() == b.len_utf16()) {
        match run[0].len_utf16() {
            1 => element.send_keys(&String::from_iter(run)).await?,
            _ => drop(run_on(element, INSERT_TEXT, &String::from_iter(run)).await?),
        }
    }
    Ok(())
}
