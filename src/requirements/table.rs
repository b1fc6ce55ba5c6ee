//! Requirements from a table, in CSV or in a workbook.

use itertools::Itertools;

use super::{
    Requirement, Requirements,
    columns::{self, Role},
    refuse_too_many,
    row::Row,
};
use crate::{
    Error, Result,
    data::{grid::Grid, workbook},
};

impl Requirements {
    pub fn from_csv(file: &str, text: &str) -> Result<Self> {
        Self::from_grids(file, vec![(file.to_owned(), Grid::from_csv(file, text, &named)?)])
    }

    /// Reads every visible sheet that has the columns of a requirement.
    pub fn from_xlsx(file: &str, bytes: &[u8]) -> Result<Self> {
        let grid = |sheet: workbook::Sheet| {
            Some((format!("{file}, sheet `{}`", sheet.name), Grid::from_records(sheet.records, &named)?))
        };
        Self::from_grids(file, workbook::sheets(file, bytes)?.into_iter().filter_map(grid).collect())
    }

    fn from_grids(file: &str, mut grids: Vec<(String, Grid)>) -> Result<Self> {
        grids.retain(|(_, grid)| named(&grid.header.cells) > 0);
        if grids.is_empty() {
            return Err(Error::input(format!("{file} has no header with a `text`, `description` or `value` column"))
                .help(
                    "name the columns in a row above the requirements, such as `id,text` or `id,object,metric,value`",
                ));
        }
        refuse_too_many(file, grids.iter().map(|(_, grid)| grid.rows.len()).sum())?;
        let mut list = Vec::new();
        for (place, grid) in &grids {
            read(place, grid, &mut list)?;
        }
        if list.is_empty() {
            return Err(Error::input(format!("{file}: no requirements follow the header")));
        }
        Self::new(list)
    }
}

fn named(cells: &[String]) -> usize {
    let columns = columns::recognise(cells);
    if columns::suffice(&columns) { columns.len() } else { 0 }
}

fn read(file: &str, grid: &Grid, list: &mut Vec<Requirement>) -> Result<()> {
    let (columns, width) = (columns::recognise(&grid.header.cells), grid.width());
    if let Some(title) = columns.iter().map(|column| column.title.to_lowercase()).duplicates().next() {
        return Err(Error::input(format!("{file}, row {}: two columns are called `{title}`", grid.header.line)));
    }
    for record in &grid.rows {
        if let Some(extra) = record.cells.iter().skip(width).find(|cell| !cell.trim().is_empty()) {
            let start: String = extra.trim().chars().take(40).collect();
            return Err(Error::input(format!("{file}, row {}: `{start}` is under no column title", record.line))
                .help("put quotes around a cell that holds the separator, or give the column a title"));
        }
        let row = Row::new(file, record, &columns)?;
        if row.is_remark() {
            continue;
        }
        let id = Some(row.cell(Role::Id)).filter(|id| !id.is_empty());
        list.push(Requirement {
            id: id.map_or_else(|| format!("#{}", list.len() + 1), str::to_owned),
            file: file.to_owned(),
            row: Some(record.line),
            text: row.cell(Role::Text).to_owned(),
            statement: row.statement()?,
            load_id: None,
        });
    }
    Ok(())
}
