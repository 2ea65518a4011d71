# Posts one call as a script written for Event Hubs does, and prints the status.
param([string]$Base, [string]$Hub, [string]$SignFor, [string]$Policy, [string]$Key, [int]$Seconds)

$resource = [System.Web.HttpUtility]::UrlEncode("example.servicebus.windows.net/$SignFor")
$expiry = [DateTimeOffset]::UtcNow.ToUnixTimeSeconds() + $Seconds
$hmac = [System.Security.Cryptography.HMACSHA256]::new([Text.Encoding]::ASCII.GetBytes($Key))
$signature = [Convert]::ToBase64String($hmac.ComputeHash([Text.Encoding]::ASCII.GetBytes("$resource`n$expiry")))
$token = "SharedAccessSignature sr=$resource&sig=$([System.Web.HttpUtility]::UrlEncode($signature))&se=$expiry&skn=$Policy"

$reply = Invoke-WebRequest -Method Post -Uri "$Base/$Hub/messages?timeout=60&api-version=2014-01" -NoProxy -SkipHttpErrorCheck `
    -SkipHeaderValidation -Headers @{ Authorization = $token } -ContentType 'application/atom+xml;type=entry;charset=utf-8' `
    -Body "{'CallId':1, 'DurationInSeconds':5}"
"$($reply.StatusCode) $($reply.Content)"
