<?php
$metadata['urn:example:idp'] = [
    'host' => '__DEFAULT__',
    'auth' => 'staff',
    'privatekey' => 'idp.key',
    'certificate' => 'idp.crt',
];
