<?php
$metadata['urn:example:box'] = [
    'AssertionConsumerService' => getenv('SAML_SP') . '/simplesaml/module.php/saml/sp/saml2-acs.php/default-sp',
    'SingleLogoutService' => getenv('SAML_SP') . '/simplesaml/module.php/saml/sp/saml2-logout.php/default-sp',
    'certificate' => 'sp.crt',
    'redirect.validate' => true,
];
