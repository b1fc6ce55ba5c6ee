//! Alerts, confirmations and prompts.

use std::collections::VecDeque;

use super::{page::Setback, runner::Runner};
use crate::{
    recording::Entry,
    script::{Dialogs, Template},
};

/// A page that opens more at once is in a loop.
const MOST_IN_A_ROW: usize = 20;

pub struct Answers {
    pub dialogs: Dialogs,
    /// How the script has said to answer the next one.
    next: Option<(bool, Option<Template>)>,
    /// The texts of those that were answered at once, and that no command has looked at.
    pub unread: VecDeque<String>,
}

impl Default for Answers {
    fn default() -> Self {
        Self { dialogs: Dialogs::Wait, next: None, unread: VecDeque::new() }
    }
}

impl Runner<'_> {
    pub async fn answer_dialog(&self, accept: bool, text: Option<&Template>) -> Result<Option<Entry>, Setback> {
        if let Some(text) = text {
            self.client.send_alert_text(&self.variables.text(text)).await?;
        }
        if accept { self.client.accept_alert().await } else { self.client.dismiss_alert().await }?;
        self.traffic.expect_activity();
        Ok(self.prompt_entry(text))
    }

    /// Selenium IDE 3 records each answer twice, and WebDriver can give only the second.
    pub fn prepare_answer(&mut self, accept: bool, text: Option<&Template>) -> Option<Entry> {
        self.answers.next = Some((accept, text.cloned()));
        self.prompt_entry(text).filter(|_| self.answers.dialogs != Dialogs::Wait)
    }

    fn prompt_entry(&self, text: Option<&Template>) -> Option<Entry> {
        Some(Entry { field: "prompt".to_owned(), pieces: self.variables.pieces(text?), ..Entry::default() })
    }

    /// Where dialogs do not wait for a command. Returns whether there was any.
    pub async fn answer_open_dialogs(&mut self) -> bool {
        let before = self.answers.unread.len();
        while self.answers.dialogs != Dialogs::Wait
            && self.answers.unread.len() < before + MOST_IN_A_ROW
            && let Ok(message) = self.client.get_alert_text().await
        {
            self.answers.unread.push_back(message);
            let (accept, text) = self.answers.next.take().unwrap_or((self.answers.dialogs == Dialogs::Accept, None));
            if self.answer_dialog(accept, text.as_ref()).await.is_err() {
                break;
            }
        }
        self.answers.unread.len() > before
    }

    pub async fn dialog_text(&mut self) -> Result<String, Setback> {
        if self.answers.dialogs == Dialogs::Wait {
            return Ok(self.client.get_alert_text().await?);
        }
        self.answer_open_dialogs().await;
        self.answers.unread.front().cloned().ok_or_else(|| Setback::Passing("no dialog has opened".to_owned()))
    }
}
