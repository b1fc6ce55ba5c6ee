<?php
$metadata['urn:example:idp'] = [
    'SingleSignOnService' => getenv('SAML_IDP') . '/simplesaml/saml2/idp/SSOService.php',
    'SingleLogoutService' => getenv('SAML_IDP') . '/simplesaml/saml2/idp/SingleLogoutService.php',
    'certificate' => 'idp.crt',
];
