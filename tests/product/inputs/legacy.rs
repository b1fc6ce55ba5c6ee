//! Selenese and WatiN.

use axum::Router;
use itertools::Itertools;

use super::{SHOP_REQUESTS, page, sample, shop_requests, targets};
use crate::support::{USERS, Work, server::Server};

#[test]
fn the_shops_journey_sends_the_same_requests_in_every_format() {
    for journey in ["journey.html", "Journey.cs"] {
        let (work, (server, shop)) = (Work::new(), Server::shop());
        let arguments = ["convert", &sample(journey), "--data", USERS, "--base-url", &server.url, "--out", "out"];
        work.loadsmith(&arguments).exits(0).says("(proven)").says("Writes: POST /login, POST /api/cart, POST /orders");
        assert_eq!(shop_requests(&server), SHOP_REQUESTS, "{journey}");

        work.loadsmith(&["verify", "out"]).exits(0);
        let orders = shop.orders();
        let users = orders.iter().map(|order| (&order.user, &order.address)).unique().count();
        assert_eq!((orders.len(), users), (6, 4), "{journey}");
    }
}

fn case(rows: &[[&str; 3]]) -> String {
    let cell = |text: &&str| format!("<td>{}</td>", htmlize::escape_text(*text));
    format!(
        "<table>{}</table>",
        rows.iter().map(|row| format!("<tr>{}</tr>", row.iter().map(cell).join(""))).join("\n")
    )
}

#[test]
fn a_selenese_suite_shares_its_browser_and_its_variables() {
    let home = r#"<title>Home</title><table id=t><tr><td>a<td>b</table><input type=radio name=size value=s><input type=radio name=size value=l>
        <a id=late href=# onclick="setTimeout(() => location = '/next?late', 300)">Late</a><a id=hidden hidden href=/next?hidden></a>
        <a id=ask href=/next?asked onclick="return confirm('Really go?')">Ask</a><select id=s><option>One<option>Two</select>"#;
    let server = Server::start(Router::new().route("/", page(home)).route("/next", page("<title>Next one</title>")));
    let work = Work::new();
    let first = [
        ["open", "/", ""],
        ["verifyTable", "t.0.1", "b"],
        ["click", "name=size value=l", ""],
        ["assertValue", "name=size index=1", "on"],
        ["select", "s", "index=1"],
        ["assertSelectedLabel", "s", "regexpi:^tWO$"],
        ["chooseCancelOnNextConfirmation", "", ""],
        ["click", "ask", ""],
        ["assertConfirmation", "Really*", ""],
        ["clickAndWait", "ask", ""],
        ["assertTextNotPresent", "Late", ""],
        ["goBackAndWait", "", ""],
        ["clickAndWait", "late", ""],
        ["assertLocation", "*/next?late", ""],
        ["storeEval", "storedVars.round = 0; 'kept'", "word"],
    ];
    let second = [
        ["label", "again", ""],
        ["open", "javascript{'/next?' + storedVars['word'] + ++storedVars.round}", ""],
        ["storeElementPresent", "absent", "found"],
        ["gotoIf", "${round} < 2 && ${found} == false", "again"],
        ["openWindow", "/", "side"],
        ["waitForPopUp", "side", "30000"],
        ["selectWindow", "name=side", ""],
        ["waitForElementPresent", "hidden", ""],
        ["clickAndWait", "hidden", ""],
        ["close", "", ""],
        ["selectWindow", "null", ""],
        ["assertTitle", "Next ?ne", ""],
    ];
    work.write("cases/first case", case(&first));
    work.write("cases/second.html", case(&second));
    work.write("All", "<table id=suiteTable><tr><td>All<tr><td><a href=cases/first%20case>A</a><tr><td><a href=cases/second.html>B</a>");

    work.loadsmith(&["convert", "All", "--base-url", &server.url, "--out", "out", "--replays", "1", "--no-verify"])
        .exits(0);

    let sent = targets(&server).split(' ').filter(|target| *target != "/").join(" ");
    assert_eq!(sent, "/next?asked /next?late /next?kept1 /next?kept2 /next?hidden");
}
