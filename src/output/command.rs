//! A command as the manifest remembers it. The manifest goes into git, so the command goes without its secrets.

use std::ffi::OsString;

use crate::{
    correlate::is_token,
    data::Pool,
    results::{Mask, names_a_secret},
};

const HIDDEN: &str = "***";

pub fn remembered_command(command: &[OsString], pool: &Pool) -> Vec<String> {
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let secret_columns: Vec<_> = pool.names().map(names_a_secret).collect();
    // A column may hold passwords under any name, so every cell that is given whole is hidden.
    let is_given = |(cell, is_secret): &(&String, &bool)| {
        words.iter().any(|word| if **is_secret { word.contains(*cell) } else { word.rsplit('=').next() == Some(cell) })
    };
    let cells = pool.rows.iter().flat_map(|row| row.iter().zip(&secret_columns));
    let mask = Mask::new(cells.filter(is_given).map(|(cell, _)| cell.as_str()));
    let hide = |(before, word): (&str, &String)| {
        let is_a_secrets_option = before.starts_with('-') && !before.contains('=') && names_a_secret(before);
        let signs_in = word.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)));
        match (word.split_once('='), signs_in) {
            _ if is_a_secrets_option && !word.starts_with('-') => HIDDEN.to_owned(),
            (Some((name, _)), _) if names_a_secret(name) => format!("{name}={HIDDEN}"),
            (_, Some((scheme, host))) => format!("{scheme}://{HIDDEN}@{host}"),
            _ if is_token(word) && !word.contains(['.', '/']) => HIDDEN.to_owned(),
            _ => mask.apply_to_known(word),
        }
    };
    std::iter::once("").chain(words.iter().map(String::as_str)).zip(&words).map(hide).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_hidden_and_the_rest_stays() {
        let mut pool = Pool::default();
        pool.add_constant("password", "Maple1");
        let words =
            "mvn test -Dapi.token=abc --password abc --url=http://u:abc@h/ -Dlogin=ann:Maple1 tests/test_login_v2.py";
        assert_eq!(
            remembered_command(&words.split(' ').map(OsString::from).collect::<Vec<_>>(), &pool).join(" "),
            "mvn test -Dapi.token=*** --password *** --url=http://***@h/ -Dlogin=ann:*** tests/test_login_v2.py"
        );
    }
}
