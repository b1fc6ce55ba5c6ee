//! What differs between the shop's two releases. A user sees no difference, and a load script does.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Release {
    #[default]
    First,
    Second,
}

impl Release {
    pub(crate) fn token_field(self) -> &'static str {
        match self {
            Self::First => "form_token",
            Self::Second => "csrf",
        }
    }

    /// The second release's script also asks for the product's stock, and links to the cart by its path.
    pub(crate) fn script(self) -> String {
        let first = include_str!("../static/shop.js");
        match self {
            Self::First => first.to_owned(),
            Self::Second => first.replace("/carts?id=", "/carts/") + include_str!("../static/stock.js"),
        }
    }

    /// The first release stamps only its logo, in the query. The second stamps every file's name as well.
    pub(crate) fn asset(self, name: &str) -> String {
        let (stem, extension) = name.split_once('.').unwrap_or_default();
        let stamp = |hash| if stem == "logo" { format!("?v={hash}") } else { String::new() };
        match self {
            Self::First => format!("/static/{name}{}", stamp("5d41402a")),
            Self::Second => format!("/static/{stem}.9e107d9d.{extension}{}", stamp("7b52009b")),
        }
    }
}
