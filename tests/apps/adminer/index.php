<?php
// Debian's Adminer, with its own plug-in that keeps the browser from asking for a newer version.
function adminer_object()
{
    require '/usr/share/adminer/plugins/plugin.php';
    require '/usr/share/adminer/plugins/version-noverify.php';
    return new AdminerPlugin([new AdminerVersionNoverify()]);
}

require '/usr/share/adminer/adminer.php';
