//! A workbook around the rows of a sheet and its styles, as a changed byte would only break the zip's checksum.

use std::io::{Cursor, Write};

use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

pub fn around(text: &str) -> Vec<u8> {
    let (rows, styles) = text.split_once("\n==\n").unwrap_or((text, ""));
    let related = |kind: &str, target: &str| {
        format!(r#"<Relationships><Relationship Id="r" Type="{RELATION}/{kind}" Target="{target}"/></Relationships>"#)
    };
    let sheets =
        format!(r#"<workbook xmlns:r="{RELATION}"><sheets><sheet name="S" sheetId="1" r:id="r"/></sheets></workbook>"#);
    let parts = [
        ("_rels/.rels", related("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", sheets),
        ("xl/_rels/workbook.xml.rels", related("worksheet", "worksheets/1.xml")),
        ("xl/styles.xml", format!("<styleSheet>{styles}</styleSheet>")),
        ("xl/worksheets/1.xml", format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ];
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
