/* Access tokens, from a service account's key, a gcloud login or the metadata server. */
#include "base/secret.h"
#include "base/text.h"
#include "engine/bigquery.h"
#include "project/yaml.h"
#include "sql/quote.h"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <string.h>

#define TOKEN_URL "https://oauth2.googleapis.com/token"

/* Storage is for removing the files that `to: gs://` has replaced. */
#define SCOPES \
  "https://www.googleapis.com/auth/bigquery https://www.googleapis.com/auth/devstorage.read_write"

#define RENEW_EARLY (5 * MINUTE)

G_DEFINE_AUTOPTR_CLEANUP_FUNC (BIO, BIO_free_all)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (EVP_MD_CTX, EVP_MD_CTX_free)

struct Credentials {
  json_t *file; /* NULL for the metadata server */
  char *origin; /* names them in messages */
  GMutex lock;
  char *token;
  Instant expires;
};

static void
credentials_clear (gpointer data)
{
  Credentials *credentials = data;

  json_decref (credentials->file);
  g_free (credentials->origin);
  g_free (credentials->token);
  g_mutex_clear (&credentials->lock);
}

Credentials *
credentials_ref (Credentials *credentials)
{
  return g_atomic_rc_box_acquire (credentials);
}

void
credentials_unref (Credentials *credentials)
{
  g_atomic_rc_box_release_full (credentials, credentials_clear);
}

static char *
usual_path (void)
{
  const char *named = g_getenv ("GOOGLE_APPLICATION_CREDENTIALS"),
             *gcloud = g_getenv ("CLOUDSDK_CONFIG");
  const char *name = "application_default_credentials.json";

  if (named != NULL && *named != '\0')
    return g_strdup (named);
  return gcloud != NULL ? g_build_filename (gcloud, name, NULL)
                        : g_build_filename (g_get_home_dir (), ".config", "gcloud", name, NULL);
}

static json_t *
read_key_file (const char *path, GError **error)
{
  static const char *const account_keys[] = { "private_key", "client_email", NULL };
  static const char *const user_keys[] = { "refresh_token", "client_secret", "client_id", NULL };

  if (!g_file_test (path, G_FILE_TEST_EXISTS)) {
    fail (error, ERROR_ENGINE,
          "no Google credentials: %s does not exist" FIX
          "run `gcloud auth application-default login`, set GOOGLE_APPLICATION_CREDENTIALS, or on "
          "Google Cloud add ?credentials=metadata to the connection",
          path);
    return NULL;
  }
  g_autofree char *text = text_file_read (path, error);
  if (text == NULL)
    return NULL;

  /* The parser's message is left out, since it would quote the key. */
  json_auto_t *file = json_loads (text, 0, NULL);
  const char *type = json_text_at (file, "type");
  if (type == NULL || !text_among (type, "service_account authorized_user")) {
    fail (error, ERROR_ENGINE,
          "%s is %s%s" FIX "give a service account's key, or a gcloud user's credentials", path,
          type != NULL ? "of the type " : "not a JSON file of Google credentials",
          type != NULL ? type : "");
    return NULL;
  }
  const char *const *keys = text_same (type, "service_account") ? account_keys : user_keys;
  for (const char *const *key = keys; *key != NULL; key++) {
    if (json_text_at (file, *key) == NULL) {
      fail (error, ERROR_ENGINE, "%s has no `%s`" FIX "download it again", path, *key);
      return NULL;
    }
    if (secret_is_named (*key))
      secret_register (json_text_at (file, *key));
  }
  return json_incref (file);
}

Credentials *
credentials_load (const char *choice, GError **error)
{
  gboolean is_metadata = text_same (choice, "metadata");
  g_autofree char *path = choice != NULL ? g_strdup (choice) : usual_path ();
  json_t *file = is_metadata ? NULL : read_key_file (path, error);

  if (file == NULL && !is_metadata)
    return NULL;
  Credentials *credentials = g_atomic_rc_box_new0 (Credentials);
  credentials->file = file;
  credentials->origin = g_strdup (is_metadata ? "the metadata server" : path);
  g_mutex_init (&credentials->lock);
  return credentials;
}

static void
append_base64url (GString *out, gconstpointer bytes, gsize length)
{
  g_autofree char *text = g_base64_encode (bytes, length);

  g_strdelimit (g_strdelimit (text, "+", '-'), "/", '_');
  g_string_append_len (text_next (out, "."), text, (gssize) strcspn (text, "="));
}

/* Takes `object`. */
static void
append_segment (GString *out, json_t *object)
{
  g_autofree char *text = json_dumps (object, JSON_COMPACT);

  append_base64url (out, text, strlen (text));
  json_decref (object);
}

static char *
make_assertion (const Credentials *credentials, GError **error)
{
  const json_t *file = credentials->file;
  json_int_t now = g_get_real_time () / SECOND;
  g_autoptr (GString) jwt = g_string_new (NULL);
  g_autoptr (BIO) pem = BIO_new_mem_buf (json_text_at (file, "private_key"), -1);
  g_autoptr (EVP_PKEY) key = PEM_read_bio_PrivateKey (pem, NULL, NULL, "");
  g_autoptr (EVP_MD_CTX) context = EVP_MD_CTX_new ();
  size_t length = key != NULL ? (size_t) EVP_PKEY_get_size (key) : 0;
  g_autofree guchar *signature = g_malloc (length);

  append_segment (jwt, json_pack ("{ss ss ss*}", "alg", "RS256", "typ", "JWT", "kid",
                                  json_text_at (file, "private_key_id")));
  append_segment (jwt,
                  json_pack ("{ss ss ss sI sI}", "iss", json_text_at (file, "client_email"),
                             "scope", SCOPES, "aud", TOKEN_URL, "iat", now, "exp", now + 3600));
  if (key == NULL || EVP_DigestSignInit (context, NULL, EVP_sha256 (), NULL, key) != 1
      || EVP_DigestSign (context, signature, &length, (const guchar *) jwt->str, jwt->len) != 1) {
    fail (error, ERROR_ENGINE, "the private key in %s cannot sign" FIX "download it again",
          credentials->origin);
    return NULL;
  }
  append_base64url (jwt, signature, length);
  return g_strdup (jwt->str);
}

static char *
make_form (const Credentials *credentials, GError **error)
{
  static const char *const fields[] = { "client_id", "client_secret", "refresh_token" };

  if (text_same (json_text_at (credentials->file, "type"), "service_account")) {
    g_autofree char *assertion = make_assertion (credentials, error);
    return assertion != NULL ? g_strconcat ("grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3A"
                                            "jwt-bearer&assertion=",
                                            assertion, NULL)
                             : NULL;
  }
  GString *form = g_string_new ("grant_type=refresh_token");
  for (gsize i = 0; i < G_N_ELEMENTS (fields); i++) {
    g_string_append_printf (form, "&%s=", fields[i]);
    g_string_append_uri_escaped (form, json_text_at (credentials->file, fields[i]), NULL, FALSE);
  }
  return g_string_free (form, FALSE);
}

static gboolean
renew (Credentials *credentials, Rest *rest, GError **error)
{
  const char *host = g_getenv ("GCE_METADATA_HOST"),
             *url = json_text_at (credentials->file, "token_uri");
  g_autofree char *metadata =
      sql_format ("http://%s/computeMetadata/v1/instance/service-accounts/default/token",
                  host != NULL ? host : "metadata.google.internal");
  g_autofree char *form = credentials->file != NULL ? make_form (credentials, error) : NULL;
  g_autoptr (GPtrArray) flavor = g_ptr_array_new ();
  g_auto (Answer) answer = { 0 };

  g_ptr_array_add (flavor, "Metadata-Flavor: Google");
  Call call = credentials->file != NULL
                  ? (Call){ "POST", url != NULL ? url : TOKEN_URL, .body = form }
                  : (Call){ "GET", metadata, .headers = flavor };
  if ((credentials->file != NULL && form == NULL) || !rest_call (rest, &call, &answer, error))
    return FALSE;

  const char *token = json_text_at (answer.json, "access_token");
  const char *cause = json_text_at (answer.json, "error_description");
  if (answer.status != 200 || token == NULL || strpbrk (token, "\r\n") != NULL)
    return fail (error, ERROR_ENGINE,
                 "Google gave no access token for %s (HTTP %ld%s%s)" FIX
                 "log in again, or check that the key has not been revoked and the clock is right",
                 credentials->origin, answer.status, cause != NULL ? ": " : "",
                 cause != NULL ? cause : "");
  secret_register (token);
  g_set_str (&credentials->token, token);
  credentials->expires = g_get_real_time () + json_number_at (answer.json, "expires_in") * SECOND;
  return TRUE;
}

gboolean
credentials_sign (Credentials *credentials, Rest *rest, gboolean renews, GPtrArray *headers,
                  GError **error)
{
  const char *payer = g_getenv ("GOOGLE_CLOUD_QUOTA_PROJECT");

  G_MUTEX_AUTO_LOCK (&credentials->lock, locker);
  if ((renews || g_get_real_time () > credentials->expires - RENEW_EARLY)
      && !renew (credentials, rest, error))
    return FALSE;
  g_ptr_array_add (headers, sql_format ("Authorization: Bearer %s", credentials->token));
  payer = payer != NULL ? payer : json_text_at (credentials->file, "quota_project_id");
  if (payer != NULL && strpbrk (payer, "\r\n") == NULL)
    g_ptr_array_add (headers, sql_format ("X-Goog-User-Project: %s", payer));
  return TRUE;
}
