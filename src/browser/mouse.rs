//! Moving the mouse, and pressing its buttons.

use std::time::Duration;

use fantoccini::{
    actions::{InputSource, MOUSE_BUTTON_LEFT, MOUSE_BUTTON_RIGHT, MouseActions, PointerAction},
    elements::Element,
};
use serde_json::json;

use super::page::{Setback, run_on};
use crate::script::{Mouse, Offset};

/// WebDriver measures from the centre of what is in view of the element.
const MEASURE: &str = "element.scrollIntoView({block: 'nearest', inline: 'nearest', behavior: 'instant'});
    const box = element.getClientRects()[0];
    if (!box) return null;
    const middle = (start, end, most) => Math.floor((Math.max(start, 0) + Math.min(end, most)) / 2);
    const [x0, y0] = [middle(box.left, box.right, innerWidth), middle(box.top, box.bottom, innerHeight)];
    const aim = (x, y) => [x - x0, y - y0, element.contains(document.elementFromPoint(x, y))];";

const AT_OFFSET: &str = "const [x, y, fromCentre] = JSON.parse(argument);
    return fromCentre ? aim(x0 + x, y0 + y) : aim(Math.ceil(box.left + x), Math.ceil(box.top + y))";

const OUTSIDE: &str =
    "const sides = [[x0, box.top - 2], [box.right + 2, y0], [x0, box.bottom + 2], [box.left - 2, y0]];
    return aim(...sides.find(([x, y]) => x >= 0 && y >= 0 && x < innerWidth && y < innerHeight) ?? [0, 0])";

/// Pages tell a drag from a click by the moves between.
const DRAG_TIME: Duration = Duration::from_millis(100);
const NUDGE: f64 = 5.0;

/// Where to aim, and whether the element is there.
async fn measure(element: &Element, code: &str, argument: &str) -> Result<(f64, f64, bool), Setback> {
    let measured = run_on(element, &format!("{MEASURE}{code}"), argument).await?;
    serde_json::from_value(measured).map_err(|_| Setback::Passing("the element is not shown".to_owned()))
}

async fn aim(element: &Element, at: Option<Offset>) -> Result<(f64, f64, bool), Setback> {
    let Offset { x, y, from_centre } = at.unwrap_or(Offset { x: 0.0, y: 0.0, from_centre: true });
    measure(element, AT_OFFSET, &json!([x, y, from_centre]).to_string()).await
}

pub async fn hits(element: &Element, at: Option<Offset>) -> Result<bool, Setback> {
    match aim(element, at).await {
        Err(Setback::Passing(_)) => Ok(false),
        aimed => aimed.map(|(.., hits)| hits),
    }
}

pub async fn act(element: &Element, action: Mouse, at: Option<Offset>) -> Result<(), Setback> {
    let (x, y, hits) = aim(element, at).await?;
    let button = if action == Mouse::RightClick { MOUSE_BUTTON_RIGHT } else { MOUSE_BUTTON_LEFT };
    let (down, up) = (|| PointerAction::Down { button }, || PointerAction::Up { button });
    let presses = match action {
        Mouse::Move => vec![],
        Mouse::Down => vec![down()],
        Mouse::Up => vec![up()],
        Mouse::Click | Mouse::RightClick => vec![down(), up()],
        Mouse::DoubleClick => vec![down(), up(), down(), up()],
    };
    // Only a drag goes beyond its element on purpose.
    let (x, y) = if hits || matches!(action, Mouse::Move | Mouse::Up) { (x, y) } else { (0.0, 0.0) };
    perform(element, std::iter::once(towards(element, x, y, None)).chain(presses)).await
}

pub async fn leave(element: &Element) -> Result<(), Setback> {
    let (x, y, _) = measure(element, OUTSIDE, "").await?;
    perform(element, [towards(element, x, y, None)]).await
}

pub async fn drag(element: &Element, destination: &Element, (x, y): (i32, i32)) -> Result<(), Setback> {
    aim(element, None).await?;
    let button = MOUSE_BUTTON_LEFT;
    let grab = [towards(element, 0.0, 0.0, None), PointerAction::Down { button }, towards(element, NUDGE, 0.0, None)];
    perform(element, grab).await?;
    if element.element_id() != destination.element_id() {
        aim(destination, None).await?;
    }
    let (x, y) = (f64::from(x), f64::from(y));
    let arrive = match (x, y) {
        (0.0, 0.0) => [towards(destination, 1.0, 0.0, Some(DRAG_TIME)), towards(destination, 0.0, 0.0, None)],
        _ => [(x - NUDGE - 1.0, y), (1.0, 0.0)].map(|(x, y)| PointerAction::MoveBy { duration: Some(DRAG_TIME), x, y }),
    };
    perform(element, arrive.into_iter().chain([PointerAction::Up { button }])).await
}

fn towards(element: &Element, x: f64, y: f64, duration: Option<Duration>) -> PointerAction {
    PointerAction::MoveToElement { element: element.clone(), duration, x, y }
}

pub async fn perform(element: &Element, actions: impl IntoIterator<Item = PointerAction>) -> Result<(), Setback> {
    let mouse = actions.into_iter().fold(MouseActions::new("mouse".to_owned()), InputSource::then);
    Ok(element.clone().client().perform_actions(mouse).await?)
}
