<?php
// The configuration of both parties. The recipe sets the environment.
$role = getenv('SAML_ROLE');
$home = getenv('SAML_HOME');

$config = [
    'baseurlpath' => getenv('SAML_' . strtoupper($role)) . '/simplesaml/',
    'certdir' => "$home/",
    'tempdir' => "$home/$role/tmp",
    'metadatadir' => __DIR__,
    'attributenamemapdir' => getenv('SAML_PACKAGE') . '/etc/simplesamlphp/attributemap/',
    'secretsalt' => getenv('SAML_SALT'),
    'timezone' => 'UTC',
    'logging.handler' => 'errorlog',
    'admin.checkforupdates' => false,
    'errorreporting' => false,
    'trusted.url.domains' => [],
    'enable.saml20-idp' => $role === 'idp',
    'module.enable' => ['core' => true, 'saml' => true, 'exampleauth' => $role === 'idp'],
    'language.available' => ['en', 'de', 'fr'],
    'store.type' => 'phpsession',
    // Cookies ignore ports, so each party needs names of its own.
    'session.phpsession.cookiename' => "SimpleSAML-$role",
    'session.authtoken.cookiename' => "SimpleSAMLAuthToken-$role",
    'session.cookie.secure' => false,
];
