<?php
if (getenv('SAML_ROLE') === 'sp') {
    $config = ['default-sp' => ['saml:SP', 'entityID' => 'urn:example:box', 'idp' => 'urn:example:idp',
        'privatekey' => 'sp.key', 'certificate' => 'sp.crt', 'redirect.sign' => true]];
} else {
    $config = ['staff' => ['exampleauth:UserPass']];
    foreach (file(getenv('SAML_HOME') . '/accounts.tsv', FILE_IGNORE_NEW_LINES) as $line) {
        [$name, $password] = explode("\t", $line);
        $config['staff']["$name:$password"] = ['uid' => [$name], 'mail' => ["$name@example.test"]];
    }
}
