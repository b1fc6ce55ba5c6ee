//! A workbook's numbers and dates as text to type.

use std::sync::LazyLock;

use calamine::DataRef;
use regex::{Captures, Regex};

static DIGITS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[#,]*(0{1,30})(?:\.(0{1,15}))?$").expect("valid"));
static IN_DIGITS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:yyyy|yy|dd?|mm?|hh?|ss?|[-/.,: ])+$").expect("valid"));
static PART: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(hh?):mm?|mm?(:ss?)|y+|m+|d+|h+|s+").expect("valid"));

/// Excel shows these in the way of the computer that it runs on.
const LOCAL_FORMATS: [&str; 4] = ["mm-dd-yy", "m/d/yy", "m/d/yyyy", "m/d/yy h:mm"];

/// Nothing for a cell whose format makes no difference here.
pub fn typed(value: &DataRef, format: &str) -> Option<String> {
    let format = format.split(';').next().unwrap_or_default().replace('\\', "").to_lowercase();
    let number = match value {
        DataRef::Int(number) => *number as f64,
        DataRef::Float(number) => *number,
        DataRef::DateTime(time) => return Some(date(time, &format)),
        _ => return None,
    };
    let Some(digits) = DIGITS.captures(&format) else {
        // Like Excel, 15 digits hide the noise of binary fractions.
        return (!format.contains('%')).then(|| format!("{number:.14e}").parse().unwrap_or(number).to_string());
    };
    let decimals = digits.get(2).map_or(0, |decimals| decimals.len());
    let (width, scale) = (digits[1].len() + decimals + usize::from(decimals > 0), 10f64.powi(decimals as i32));
    Some(format!("{:0width$.decimals$}", (number * scale).round() / scale))
}

fn date(time: &calamine::ExcelDateTime, format: &str) -> String {
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    let iso = match (time.as_f64() < 1.0, time.as_f64().fract() == 0.0) {
        (true, _) => "hh:mm:ss",
        (false, true) => "yyyy-mm-dd",
        (false, false) => "yyyy-mm-dd hh:mm:ss",
    };
    let is_plain = IN_DIGITS.is_match(format) && !["mmm", "ddd"].iter().any(|name| format.contains(name));
    let format = if is_plain && !LOCAL_FORMATS.contains(&format) { format } else { iso };
    let padded = |number: u16, code: &str| format!("{number:0width$}", width = code.len());
    let part = |found: &Captures| match (&found[0], found.get(1), found.get(2)) {
        (_, Some(hours), _) => format!("{}:{minute:02}", padded(hour.into(), hours.as_str())),
        (.., Some(_)) => format!("{minute:02}:{second:02}"),
        ("yy", ..) => padded(year % 100, "yy"),
        (code, ..) => {
            let parts = [('y', year), ('m', month.into()), ('d', day.into()), ('h', hour.into()), ('s', second.into())];
            parts
                .into_iter()
                .find(|(letter, _)| code.starts_with(*letter))
                .map(|(_, number)| padded(number, code))
                .unwrap_or_default()
        }
    };
    PART.replace_all(format, part).into_owned()
}

#[cfg(test)]
mod tests {
    use calamine::{ExcelDateTime, ExcelDateTimeType};

    use super::*;

    #[test]
    fn a_cell_reads_as_it_is_shown() {
        let number = |value, format| typed(&DataRef::Float(value), format).unwrap();
        let numbers = [
            number(1067.0, "00000"),
            number(2.5, "#,##0.00"),
            number(0.1 + 0.2, "General"),
            number(4.9151234567e12, ""),
        ];
        assert_eq!(numbers, ["01067", "2.50", "0.3", "4915123456700"]);
        let date = |value, format| {
            typed(&DataRef::DateTime(ExcelDateTime::new(value, ExcelDateTimeType::DateTime, false)), format).unwrap()
        };
        let dates = [
            date(45356.0, r"DD\.MM\.YYYY;@"),
            date(45356.0, "mm-dd-yy"),
            date(45356.4375, "d/m/yy h:mm:ss"),
            date(45356.0, "d mmm"),
        ];
        assert_eq!(dates, ["05.03.2024", "2024-03-05", "5/3/24 10:30:00", "2024-03-05"]);
    }
}
