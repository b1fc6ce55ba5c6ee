//! LOAD DATE and LOAD TIME, in UTC.

use std::time::{Duration, SystemTime};

use crate::program::{Type, Value};

const SECONDS_A_DAY: u64 = 86_400;
/// SCL counts days from 17 November 1858.
const DAYS_BEFORE_1970: u64 = 40_587;
const MONTHS: [&str; 12] = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];

/// The time since 1970.
pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn date(now: Duration, kind: Type) -> Value {
    let mut days = now.as_secs() / SECONDS_A_DAY;
    if kind == Type::Integer {
        return Value::Integer((days + DAYS_BEFORE_1970) as i32);
    }
    let (mut year, mut month) = (1970, 0);
    while days >= month_length(year, month) {
        days -= month_length(year, month);
        month = (month + 1) % 12;
        year += u32::from(month == 0);
    }
    Value::text(format!("{:02}-{}-{year}", days + 1, MONTHS[month]))
}

pub fn time(now: Duration, kind: Type) -> Value {
    let seconds = now.as_secs() % SECONDS_A_DAY;
    let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    match kind {
        Type::Integer => Value::Integer(seconds as i32 * 100 + now.subsec_millis() as i32 / 10),
        Type::Character => Value::text(format!("{hour:02}:{minute:02}:{second:02}")),
    }
}

fn month_length(year: u32, month: usize) -> u64 {
    let leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    [31, 28 + u64::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leap_day_in_every_form() {
        let moment = Duration::from_millis(1_709_211_909_250);
        assert_eq!(date(moment, Type::Character), Value::text("29-FEB-2024"));
        assert_eq!(date(moment, Type::Integer), Value::Integer(60_369));
        assert_eq!(time(moment, Type::Character), Value::text("13:05:09"));
        assert_eq!(time(moment, Type::Integer), Value::Integer(4_710_925));
    }
}
