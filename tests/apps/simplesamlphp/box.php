<?php
// A suggestion box that knows its users only from SAML assertions.
require getenv('SAML_PACKAGE') . '/usr/share/simplesamlphp/lib/_autoload.php';

function html(string $text): string
{
    return htmlspecialchars($text, ENT_QUOTES);
}

function page(string $title, string $body, int $status = 200): never
{
    http_response_code($status);
    $title = html($title);
    exit("<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<title>$title</title>\n<h1>$title</h1>\n$body\n");
}

function show_idea(int $id): never
{
    header("Location: /?idea=$id", true, 303);
    exit;
}

function query(string $sql, array $values = []): array
{
    static $db;
    $db ??= new PDO('sqlite:' . getenv('SAML_HOME') . '/box.db', options: [PDO::ATTR_TIMEOUT => 60]);
    $statement = $db->prepare($sql);
    $statement->execute($values);
    return $statement->fetchAll(PDO::FETCH_ASSOC);
}

if (parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH) !== '/') {
    page('Not found', '', 404);
}
$saml = new SimpleSAML\Auth\Simple('default-sp');
if (!$_GET && !$saml->isAuthenticated()) {
    page('Suggestion box', '<a id="sign-in" href="' . html($saml->getLoginURL()) . '">Sign in</a>');
}
$saml->requireAuth();

$user = $saml->getAttributes()['uid'][0];
$token = hash_hmac('sha256', session_id(), getenv('SAML_SALT'));
$form = "<form method=\"post\"><input type=\"hidden\" name=\"token\" value=\"$token\">";
$footer = '<p><span id="user">' . html($user) . '</span> <a href="/">All ideas</a> '
    . '<a href="' . html($saml->getLogoutURL('/')) . '">Sign out</a></p>';
$posted = $_SERVER['REQUEST_METHOD'] === 'POST';
if ($posted && !hash_equals($token, $_POST['token'] ?? '')) {
    page('This form has expired', $footer, 403);
}

if (!isset($_GET['idea'])) {
    if ($posted) {
        show_idea(query('INSERT INTO ideas (author, title) VALUES (?, ?) RETURNING id', [$user, $_POST['title']])[0]['id']);
    }
    $items = '';
    foreach (query('SELECT id, title FROM ideas ORDER BY id DESC') as $idea) {
        $items .= "<li><a href=\"/?idea=$idea[id]\">" . html($idea['title']) . "</a></li>\n";
    }
    page('Ideas', "<ul>$items</ul>$form<input name=\"title\" required><button>Suggest</button></form>$footer");
}

$idea = query('SELECT id, title FROM ideas WHERE id = ?', [$_GET['idea']])[0] ?? page('No such idea', $footer, 404);
if ($posted) {
    query('INSERT INTO remarks VALUES (?, ?, ?)', [$idea['id'], $user, $_POST['text']]);
    show_idea($idea['id']);
}
$items = '';
foreach (query('SELECT text FROM remarks WHERE idea = ?', [$idea['id']]) as $remark) {
    $items .= '<li class="remark">' . html($remark['text']) . "</li>\n";
}
page($idea['title'], "<ul>$items</ul>$form<textarea name=\"text\" required></textarea><button>Remark</button></form>$footer");
