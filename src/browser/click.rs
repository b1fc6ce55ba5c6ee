//! A click that lands on its element, or not at all.

use std::time::Duration;

use fantoccini::{
    actions::{MOUSE_BUTTON_LEFT, PointerAction},
    elements::Element,
};

use super::{
    Kind, mouse,
    page::{Setback, run_on},
};

const GUARD: &str = "const key = Symbol.for('loadsmith.click');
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
        addEventListener(type, judge, {capture: true, signal: guard.stop.signal});";

/// The centre of an element that lies open to a click. Frames, options, scrolling and refusals are left to the driver.
const AIM: &str = "const box = element.getClientRects()[0];
    if (!box || window !== top || element.matches('option, input[type=file]')) return null;
    const [x, y] = [box.left + box.width / 2, box.top + box.height / 2].map(Math.floor);
    return element.contains(document.elementFromPoint(x, y)) ? [x, y] : null";

const END_GUARD: &str =
    "const guard = window[Symbol.for('loadsmith.click')]; guard?.stop.abort(); return guard?.missed";

/// The page can move between the aim and the click. Such a click is swallowed, and made again.
pub async fn click(element: &Element, kind: Kind) -> Result<(), Setback> {
    let client = element.clone().client();
    let aimed = serde_json::from_value(run_on(element, &format!("{GUARD}{AIM}"), "").await?).ok();
    // ChromeDriver's own aim takes some 60 calls to the browser. geckodriver waits for a new page only after its own click.
    match aimed.filter(|_| kind != Kind::Firefox) {
        Some((x, y)) => {
            let button = MOUSE_BUTTON_LEFT;
            let arrive = PointerAction::MoveTo { duration: Some(Duration::ZERO), x, y };
            mouse::perform(element, [arrive, PointerAction::Down { button }, PointerAction::Up { button }]).await?;
            // Otherwise the next click there would make a double click.
            let _ = client.release_actions().await;
        }
        None => element.click().await?,
    }
    // This fails while a dialog is open, which only a click that landed can have caused.
    match client.execute(END_GUARD, Vec::new()).await {
        Ok(missed) if missed == true => {
            Err(Setback::Passing("the element keeps moving away from the click".to_owned()))
        }
        _ => Ok(()),
    }
}
