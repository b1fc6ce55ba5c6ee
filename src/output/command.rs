//! A command as the manifest remembers it. The manifest goes into git, so the command goes without its secrets.

use crate::{
    data::Pool,
    results::{Mask, names_a_secret},
};

const HIDDEN: &str = "***";

pub fn remembered_command(words: &[String], pool: &Pool) -> Vec<String> {
    let secret_columns: Vec<_> = pool.names().map(names_a_secret).collect();
    let cells = pool.rows.iter().flat_map(|row| row.iter().zip(&secret_columns)).filter(|(_, is_secret)| **is_secret);
    let mask =
        Mask::new(cells.map(|(cell, _)| cell.as_str()).filter(|cell| words.iter().any(|word| word.contains(cell))));
    let hide = |(before, word): (&str, &String)| {
        let is_a_secrets_option = before.starts_with('-') && !before.contains('=') && names_a_secret(before);
        let signs_in = word.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)));
        match (word.split_once('='), signs_in) {
            _ if is_a_secrets_option && !word.starts_with('-') => HIDDEN.to_owned(),
            (Some((name, _)), _) if names_a_secret(name) => format!("{name}={HIDDEN}"),
            (_, Some((scheme, host))) => format!("{scheme}://{HIDDEN}@{host}"),
            _ => mask.apply_to_known(word),
        }
    };
    std::iter::once("").chain(words.iter().map(String::as_str)).zip(words).map(hide).collect()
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
            remembered_command(&words.split(' ').map(str::to_owned).collect::<Vec<_>>(), &pool).join(" "),
            "mvn test -Dapi.token=*** --password *** --url=http://***@h/ -Dlogin=ann:*** tests/test_login_v2.py"
        );
    }
}
