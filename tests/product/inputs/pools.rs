//! Workbooks, and several pools for one script.

use std::io::{Cursor, Write};

use axum::Router;
use itertools::Itertools;

use super::{page, targets};
use crate::support::{Work, engines::jmeter, server::Server};

/// Cells that are digits are numbers.
fn workbook(sheets: &[&[&[&str]]]) -> Vec<u8> {
    const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let numbers = || 1..=sheets.len();
    let listed = numbers().map(|n| format!(r#"<sheet name="S{n}" sheetId="{n}" r:id="r{n}"/>"#)).join("");
    let related = numbers()
        .map(|n| format!(r#"<Relationship Id="r{n}" Type="{RELATION}/worksheet" Target="worksheets/{n}.xml"/>"#))
        .join("");
    let root = format!(
        r#"<Relationships><Relationship Id="r" Type="{RELATION}/officeDocument" Target="xl/workbook.xml"/></Relationships>"#
    );
    let mut parts = vec![
        ("_rels/.rels".to_owned(), root),
        (
            "xl/workbook.xml".to_owned(),
            format!(r#"<workbook xmlns:r="{RELATION}"><sheets>{listed}</sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels".to_owned(), format!("<Relationships>{related}</Relationships>")),
    ];
    let cell = |text: &&str| match text.parse::<u64>() {
        Ok(number) => format!("<c><v>{number}</v></c>"),
        Err(_) => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    for (rows, n) in sheets.iter().zip(numbers()) {
        let rows = rows.iter().map(|cells| format!("<row>{}</row>", cells.iter().map(cell).join(""))).join("");
        parts.push((format!("xl/worksheets/{n}.xml"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")));
    }
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_workbook_and_a_csv_file_feed_one_script() {
    let (work, server) = (Work::new(), Server::start(Router::new().fallback(page(""))));
    let users: &[&[&str]] = &[
        &["Test accounts"],
        &[],
        &["User", "Phone", "Remark"],
        &["anna", "4915123456700"],
        &["bert", "2"],
        &["carl", "3"],
    ];
    work.write("users.xlsx", workbook(&[&[&["Read me"], &["Ask Ann"]], users]));
    work.write("items.csv", "item\nkettle\nspoon\n");
    work.script(&server.url, &[&[["open", "/?u=${user}&p=${phone}&i=${item}", ""]]]);
    work.loadsmith(&["convert", "test.side", "--data", "users.xlsx", "--data", "items.csv", "--out", "out"]).exits(0);
    server.take_received();

    jmeter(&work.path("out"), &["loops=3"]).all_pass();

    assert_eq!(targets(&server), "/?u=anna&p=4915123456700&i=kettle /?u=bert&p=2&i=spoon /?u=carl&p=3&i=kettle");
    work.write("out/loadsmith.toml", "[workload]\npool = \"once\"\n");
    work.loadsmith(&["verify", "out"]).exits(0);
    work.loadsmith(&["verify", "out"]).exits(1).says("0 unused rows left");
}
