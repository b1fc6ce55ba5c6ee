//! The shop's HTML.

use axum::response::Html;
use htmlize::escape_all_quotes as escape;

use crate::{
    Release,
    store::{Faults, Order, Visit},
};

pub struct Pages<'a> {
    pub visit: &'a Visit,
    pub faults: &'a Faults,
    pub release: Release,
}

impl Pages<'_> {
    fn page(&self, title: &str, main: &str) -> Html<String> {
        let account = self.visit.user.as_ref().map_or_else(
            || r#"<a href="/login">Sign in</a>"#.to_owned(),
            |user| {
                format!(r#"<span id="user">{}</span>{}"#, escape(user), self.form("logout", "/logout", "", "Sign out"))
            },
        );
        let [icon, style, script, logo] =
            ["icon.svg", "shop.css", "shop.js", "logo.svg"].map(|name| self.release.asset(name));
        Html(format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="request-token" content="{token}">
<title>{title} - Sample shop</title>
<link rel="icon" href="{icon}">
<link rel="stylesheet" href="{style}">
<script src="{script}" defer></script>
</head>
<body>
<header><img src="{logo}" alt="Sample shop"><nav>{account}</nav></header>
<main><h1>{title}</h1>
{main}
</main>
</body>
</html>"#,
            token = self.visit.token
        ))
    }

    fn form(&self, id: &str, action: &str, fields: &str, button: &str) -> String {
        let token =
            format!(r#"<input type="hidden" value="{}" name="{}">"#, self.visit.token, self.release.token_field());
        let token = if self.faults.no_form_token { "" } else { &token };
        format!(r#"<form id="{id}" method="post" action="{action}">{token}{fields}<button>{button}</button></form>"#)
    }

    pub fn login(&self, refused: bool) -> Html<String> {
        let fields = r#"<label>Name <input id="username" name="username"></label>
<label>Password <input id="password" name="password" type="password"></label>"#;
        let error = if refused { r#"<p class="error">Wrong name or password.</p>"# } else { "" };
        self.page("Sign in", &format!("{error}{}", self.form("login", "/login", fields, "Sign in")))
    }

    pub fn join(&self) -> Html<String> {
        self.page(
            "Join",
            &self.form("join", "/join", r#"<label>Email <input id="email" name="email"></label>"#, "Join"),
        )
    }

    pub fn catalogue(&self, search: &str, products: &[(u32, &str)]) -> Html<String> {
        let item = |(id, name): &(u32, &str)| format!(r#"<li><a href="/products/{id}">{name}</a></li>"#);
        let main = format!(
            r#"<form id="search" action="/search"><input name="q" value="{}" aria-label="Search"><button>Search</button></form>
<ul class="products">{}</ul>"#,
            escape(search),
            products.iter().map(item).collect::<String>()
        );
        self.page(if search.is_empty() { "Welcome" } else { "Results" }, &main)
    }

    pub fn product(&self, id: u32, name: &str) -> Html<String> {
        self.page(name, &format!(r#"<button id="add" data-product="{id}">Add to cart</button><p id="added"></p>"#))
    }

    pub fn cart(&self, id: &str, items: &[&str]) -> Html<String> {
        let fields = format!(
            r#"<input type="hidden" name="cart" value="{id}">
<label>Address <input id="address" name="address"></label>
<label>Delivery <select id="delivery" name="delivery"><option value="std">Standard<option value="exp">Express</select></label>"#
        );
        self.page(
            "Your cart",
            &format!("<p>{}</p>{}", items.join(", "), self.form("checkout", "/orders", &fields, "Order")),
        )
    }

    pub fn order(&self, order: &Order) -> Html<String> {
        let address = if self.faults.no_address { "" } else { &order.address };
        let messages: String =
            order.messages.iter().map(|message| format!(r#"<li class="message">{}</li>"#, escape(message))).collect();
        let field = r#"<label>Message <textarea id="message" name="message"></textarea></label>"#;
        let form = self.form("contact", &format!("/orders/{}/messages", order.id), field, "Send");
        self.page(
            &format!("Order {}", order.id),
            &format!(r#"<p>On its way to <b id="destination">{}</b></p><ul>{messages}</ul>{form}"#, escape(address)),
        )
    }
}
